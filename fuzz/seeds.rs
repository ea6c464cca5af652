//! `seeds FOLDER FILE...` writes each use of the macros in the Rust files to a file in the folder.

use std::{env, error::Error, fs, path::PathBuf};

use proc_macro2::{
    TokenStream,
    TokenTree::{self, Group, Ident, Punct},
};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("usage: seeds FOLDER FILE...")?);
    let mut uses = Vec::new();
    for file in arguments {
        find(fs::read_to_string(file)?.parse()?, &mut uses);
    }
    fs::create_dir_all(&folder)?;
    for (number, input) in uses.iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), input.to_string())?;
    }
    Ok(())
}

fn find(tokens: TokenStream, uses: &mut Vec<TokenStream>) {
    let tokens = Vec::from_iter(tokens);
    for start in 0..tokens.len() {
        match &tokens[start..] {
            [Ident(name), Punct(_), Group(input), ..] if name == "graph" || name == "Update" => {
                uses.push(input.stream());
            }
            [Group(attribute), item @ ..] if derives_state(&attribute.stream().to_string()) => {
                let is_body = |token: &TokenTree| token.to_string().starts_with(['{', ';']);
                let item = item.split_inclusive(is_body).next();
                uses.extend(item.map(|item| item.iter().cloned().collect()));
            }
            [Group(group), ..] => find(group.stream(), uses),
            _ => {}
        }
    }
}

fn derives_state(attribute: &str) -> bool {
    attribute.starts_with("derive") && attribute.contains("State")
}
