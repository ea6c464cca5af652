use std::{fs, path::Path};

use graph_agents::{Model, json, testing::ScriptedModel};
use graph_examples::{
    library::Library,
    researcher_writer::{Desk, MAX_REVISIONS, NoMatch, Report, ResearcherWriter},
};
use graph_runtime::prelude::*;

fn library() -> Library {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/examples/sources");
    Library::open(&sources, |file| panic!("skipped {file}")).unwrap()
}

fn graph(
    library: Library,
    script: Option<ScriptedModel>,
) -> impl Graph<State = Report, Output = Report> {
    let model = script.map(Model::new);
    ResearcherWriter.with(Desk { library, model })
}

async fn report(library: Library, topic: &str) -> Report {
    graph(library, None)
        .invoke(Report::on(topic))
        .await
        .unwrap()
}

#[tokio::test]
async fn transcript() {
    let input = Report::on("How do I feed a sourdough starter with rye or spelt?");
    let transcript = graph(library(), None).transcript(input).await;
    insta::assert_snapshot!(transcript);
    insta::assert_snapshot!("report", transcript.result().unwrap());
}

#[test]
fn every_kind_of_passage_is_found_by_any_form_of_its_words_and_cited_by_line() {
    let library = library();
    for (query, file, line, start) in [
        (
            "FEEDING",
            "bread.md",
            9,
            "Feed the sourdough starter twice a day, with equal weights of",
        ),
        ("smell", "bread.md", 12, "A hungry starter"),
        ("steam", "bread.md", 21, "Loaf: Sourdough; Oven: 250 °C"),
        ("preheating", "bread.md", 24, "preheat 45"),
        ("glaze", "bread.md", 27, "Glazes"),
        (
            "cafe\u{301}’s delivery",
            "ops/café.txt",
            4,
            "The café opens",
        ),
    ] {
        let best = library.search(query, 1)[0];
        assert_eq!((&*best.file, best.line), (file, line), "{query}");
        assert!(best.text.starts_with(start), "{query}: {}", best.text);
    }
    assert!(library.search("secret ratio", 1).is_empty());
}

#[test]
fn a_phrase_outranks_its_scattered_words_and_copies_count_once() {
    let phrase = "The step limit stops a loop that runs away.";
    let scattered = "One limit is that a loop runs no more steps.";
    let library = Library::new([("a.txt", scattered), ("b.txt", phrase), ("c.txt", phrase)]);
    let found = library.search("step limit", 9);
    assert_eq!(
        found.iter().map(|p| &p.file).collect::<Vec<_>>(),
        ["b.txt", "a.txt"]
    );
}

#[tokio::test]
async fn a_long_paragraph_is_quoted_where_it_matches() {
    let text = "Nothing happened on this day.\n".repeat(500) + "Then a comet appeared.";
    let report = report(Library::new([("log.txt", text)]), "comets").await;
    assert!(report.to_string().contains("Then a comet appeared. [1]"));
    assert!(report.to_string().len() < 500 && report.notes[0].line > 475);
}

#[tokio::test]
async fn the_review_asks_for_research_on_a_word_that_the_first_search_passed_over() {
    let apples = (0..20).map(|n| format!("Red apples keep well, in crate {n}.\n\n"));
    let plums = (0..200).map(|n| format!("Plums rot, in crate {n}.\n\n"));
    let library = Library::new([("fruit.txt", apples.chain(plums).collect::<String>())]);
    let report = report(library, "red apples and plums").await;
    assert_eq!(
        (report.drafts, &*report.feedback),
        (2, &["plums".to_owned()][..])
    );
    assert!(report.to_string().contains("Plums rot"));
}

#[tokio::test]
async fn a_model_is_sent_back_until_it_covers_the_topic_with_real_citations() {
    let point = |text, note| json!({ "points": [{ "text": text, "note": note }] });
    let script = ScriptedModel::new([point("Acetone!", 99), point("It smells of acetone.", 0)]);
    let run = graph(library(), Some(script.clone())).invoke(Report::on("acetone"));
    let report = run.await.unwrap().to_string();
    assert!(report.contains("It smells of acetone. [1]") && report.contains("[1] bread.md:12"));
    assert!(
        script.requests()[1]
            .last_text()
            .contains("use the word \"acetone\"")
    );

    let stubborn = ScriptedModel::from_fn(move |_| point("It smells.", 0));
    let run = graph(library(), Some(stubborn)).invoke(Report::on("acetone"));
    let report = run.await.unwrap();
    assert_eq!(report.drafts, 1 + MAX_REVISIONS);
    assert!(report.to_string().contains("Not covered: acetone."));
}

#[tokio::test]
async fn no_match_is_an_error() {
    let run = graph(library(), None).invoke(Report::on("zeppelins"));
    assert!(run.await.unwrap_err().find::<NoMatch>().is_some());
}

#[tokio::test]
async fn quoted_text_stays_text() {
    let library = Library::new([("a.txt", "# Use <b> or `Vec<u8>`\u{7}in \u{1b}[32m[tags](x)")]);
    let report = report(library, "tags").await.to_string();
    assert!(
        report.contains(r"\# Use \<b> or `Vec<u8>` in [tags]\(x) [1]"),
        "{report}"
    );
}

#[test]
fn files_from_windows_are_read_and_unreadable_ones_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let text = "\u{feff}# Tea\r\n\r\nSteep it.\r\n";
    write("EIGHT.MD", text.as_bytes());
    let wide = text.replace("it", "longer");
    write(
        "sixteen.md",
        &wide
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    write("binary.txt", b"steep \xff\x00");
    write(".hidden.md", b"Steep in secret.");
    let huge = fs::File::create(folder.path().join("huge.txt")).unwrap();
    huge.set_len(17 << 20).unwrap();

    let mut skipped = Vec::new();
    let library = Library::open(folder.path(), |file| skipped.push(file)).unwrap();
    let expected = [
        "huge.txt: larger than 16 MiB",
        "binary.txt: not UTF-8 text; save it as UTF-8",
    ];
    assert_eq!(skipped, expected);
    let found = library.search("steep", 9);
    let found: Vec<_> = found.iter().map(|p| (&*p.heading, p.line)).collect();
    assert_eq!(found, [("Tea", 3); 2]);
}

#[test]
fn a_folder_that_is_missing_empty_or_too_large_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |path: &Path| Library::open(path, drop).unwrap_err().to_string();
    assert!(refusal(&folder.path().join("nowhere")).contains("cannot read the folder"));
    assert!(refusal(folder.path()).contains("no readable text or Markdown file"));
    for n in 0..5 {
        let file = fs::File::create(folder.path().join(format!("{n}.txt"))).unwrap();
        file.set_len(15 << 20).unwrap();
    }
    assert!(refusal(folder.path()).contains("more than 64 MiB"));
}
