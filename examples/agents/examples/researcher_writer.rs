//! Writes a report on a topic from a folder of text and Markdown files.

use std::{
    io::{self, Write},
    path::Path,
};

use graph_examples::{
    cli,
    library::{Library, words::keywords},
    researcher_writer::{Desk, NoMatch, Report, ResearcherWriter},
};
use graph_runtime::prelude::*;

const ABOUT: &str = "\
Searches the text and Markdown files in a folder and its sub-folders, and writes a report that
cites them. Progress goes to stderr, and the report to stdout.

It reads up to 16 MiB in a file and 64 MiB in all. It passes over hidden files, `target` and
`node_modules`. It exits with 1 if nothing matches, and with 2 if the topic or folder is unusable.";

const MAX_TOPIC_CHARS: usize = 1000;

fn main() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    let docs = project.unwrap_or(".".as_ref()).join("docs");
    let [topic, sources] = cli::options(
        ABOUT,
        [
            ("topic", "stored threads and leases", "what to report on"),
            ("sources", &docs.to_string_lossy(), "the folder to search"),
        ],
    );
    if topic.chars().count() > MAX_TOPIC_CHARS {
        cli::fail(2, format!("the topic is over {MAX_TOPIC_CHARS} characters"));
    }
    if keywords(&topic).is_empty() {
        cli::fail(2, format!("the topic {topic:?} has no word to search for"));
    }
    eprintln!("Reading {sources}");
    let library = Library::open(sources.as_ref(), |file| eprintln!("skipped {file}"));
    let library = library.unwrap_or_else(|error| cli::fail(2, error));
    eprintln!("Files read: {}", library.file_count);

    cli::run(async {
        let model = cli::real_model()?;
        if model.is_none() {
            eprintln!("The writer quotes its sources. Set GRAPH_MODEL to have a model write.");
        }
        let graph = ResearcherWriter.with(Desk { library, model });
        let mut events = graph.stream(Report::on(&topic));
        while let Some(event) = events.next().await {
            if let (Some(task), EventKind::Custom { payload, .. }) = (event.task, event.kind)
                && let Some(progress) = payload.get::<String>()
            {
                eprintln!("{}: {progress}", task.node().name());
            }
        }
        let report = match events.finish().await {
            Err(error) if error.find::<NoMatch>().is_some() => {
                return Err(format!("nothing in {sources} matches {topic:?}").into());
            }
            result => result?,
        };
        if !report.has_sources() {
            return Err("the model cited none of the passages that were found".into());
        }
        Ok(io::stdout().write_all(report.to_string().as_bytes())?)
    });
}
