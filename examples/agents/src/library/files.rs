//! Finds and reads the files of a folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use graph_runtime::Result;
use walkdir::{DirEntry, WalkDir};

pub const MARKDOWN: [&str; 3] = ["md", "markdown", "mdx"];
const PLAIN: [&str; 4] = ["txt", "text", "rst", "adoc"];

/// Folders that tools fill.
const GENERATED: [&str; 2] = ["node_modules", "target"];

const MAX_FILE_MB: u64 = 16;
const MAX_FOLDER_MB: u64 = 64;

/// The name and text of each file under `folder`, in order of name.
pub fn read(folder: &Path, mut skip: impl FnMut(String)) -> Result<Vec<(String, String)>> {
    let place = folder.display();
    fs::read_dir(folder).map_err(|error| format!("cannot read the folder \"{place}\": {error}"))?;
    let name = |path: &Path| {
        let parts = path.strip_prefix(folder).unwrap_or(path).iter();
        let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
        parts.join("/").replace(char::is_control, "\u{fffd}")
    };
    let mut skip = |path: &Path, why: String| skip(format!("{}: {why}", name(path)));

    let (mut paths, mut total) = (Vec::<PathBuf>::new(), 0);
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((file, _)) if file.is_dir() => {}
            Ok((file, path)) if !file.is_file() => skip(&path, "not a regular file".into()),
            Ok((file, path)) if file.len() > MAX_FILE_MB << 20 => {
                skip(&path, format!("larger than {MAX_FILE_MB} MiB"));
            }
            Ok((file, path)) => {
                total += file.len();
                paths.push(path);
            }
            Err(error) => {
                let why = error.io_error().map(ToString::to_string);
                let why = why.unwrap_or_else(|| "a link to a folder above it".into());
                skip(error.path().unwrap_or(folder), why);
            }
        }
        if total > MAX_FOLDER_MB << 20 {
            let limit = format!("more than {MAX_FOLDER_MB} MiB of text");
            return Err(format!("\"{place}\" holds {limit}; choose a folder inside it").into());
        }
    }

    let mut files = Vec::new();
    for path in paths {
        match text_of(&path) {
            Ok(text) => files.push((name(&path), text)),
            Err(why) => skip(&path, why.to_string()),
        }
    }
    if files.is_empty() {
        let kinds = [&MARKDOWN[..], &PLAIN].concat().join(", .");
        return Err(format!("\"{place}\" has no readable text or Markdown file (.{kinds})").into());
    }
    Ok(files)
}

fn text_of(path: &Path) -> Result<String> {
    let bytes = fs::read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err("not UTF-8 text; save it as UTF-8".into());
    }
    Ok(text.into_owned())
}

fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    match entry.file_type().is_dir() {
        _ if entry.depth() == 0 => true,
        _ if name.starts_with('.') => false,
        true => !GENERATED.contains(&&*name),
        false => has_extension(entry.path(), &MARKDOWN) || has_extension(entry.path(), &PLAIN),
    }
}

pub fn has_extension(path: &Path, any_of: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    any_of.iter().any(|one| extension.eq_ignore_ascii_case(one))
}
