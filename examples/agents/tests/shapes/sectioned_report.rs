//! open_deep_research's older form: an approved plan, and two fan-outs that may each be empty.

use graph_runtime::{prelude::*, store::MemoryStore};

use crate::visits;

#[derive(State, Clone, Debug, Default)]
struct Report {
    outline: String,
    sections: Vec<String>,
    #[reduce(append)]
    written: Vec<String>,
    researched: usize,
    text: String,
}

#[derive(State, Clone, Default)]
struct Section {
    text: String,
}

#[derive(Clone, Serialize, Deserialize)]
enum Review {
    Approve,
    Revise(String),
}

graph! {
    Sectioned<Report> {
        nodes {
            plan, review, gather, frame, compile,
            section = SectionWriter.map(|_, text: String| Section { text }, hand_up),
        }
        START -> plan -> review;
        review(answer) -> match answer {
            Review::Revise(_) => plan,
            Review::Approve => for title in state.titles(true) => section(title),
        };
        section -> gather -> for title in state.titles(false) => frame(title);
        frame -> compile -> END;
    }
}

graph! {
    SectionWriter<Section> {
        nodes { search }
        START -> search -> if state.text.ends_with("++") { END } else { search };
    }
}

impl Report {
    fn titles(&self, need_research: bool) -> Vec<String> {
        let titles = self.sections.iter().cloned();
        titles
            .filter(|title| matches!(&**title, "intro" | "outro") != need_research)
            .collect()
    }
}

async fn plan(report: &Report) -> Result<Update<Report>> {
    Ok(Report::update().sections(
        report
            .outline
            .split_whitespace()
            .map(String::from)
            .collect(),
    ))
}

async fn review(report: &Report, ctx: &Context) -> Result<(Update<Report>, Review)> {
    let review = ctx.ask("plan", &report.sections).await?;
    Ok(match &review {
        Review::Revise(outline) => (Report::update().outline(outline.clone()), review),
        Review::Approve => (Report::update(), review),
    })
}

async fn search(section: &Section) -> Result<Update<Section>> {
    Ok(Section::update().text(format!("{}+", section.text)))
}

fn hand_up(section: Section) -> Update![Report: written] {
    Report::update().written(vec![section.text])
}

async fn gather(report: &Report) -> Result<Update<Report>> {
    Ok(Report::update().researched(report.written.len()))
}

async fn frame(report: &Report, _: &Context, title: String) -> Result<Update![Report: written]> {
    Ok(Report::update().written(vec![format!("{title}({})", report.researched)]))
}

async fn compile(report: &Report) -> Result<Update<Report>> {
    let mut written = report.written.clone();
    written.sort_by_key(|text| {
        report
            .sections
            .iter()
            .position(|title| text.starts_with(title))
    });
    Ok(Report::update().text(written.join(" ")))
}

#[tokio::test]
async fn the_report_is_compiled_whichever_list_is_empty() {
    for (outline, nodes, text) in [
        (
            "intro bees tides outro",
            "section section gather frame frame",
            "intro(2) bees++ tides++ outro(2)",
        ),
        ("bees", "section gather", "bees++"),
        ("intro", "gather frame", "intro(0)"),
        ("", "gather", ""),
    ] {
        let thread = Sectioned.thread(&MemoryStore::new(), "t").unwrap();
        let first = thread.invoke(Report::update().outline("rejected".into()));
        first.await.unwrap().paused().unwrap();
        let revised = thread
            .resume()
            .answer("plan", Review::Revise(outline.into()));
        assert_eq!(visits(revised).await.0, "review plan review");

        let (visited, outcome) = visits(thread.resume().answer("plan", Review::Approve)).await;
        assert_eq!(visited, format!("review {nodes} compile"));
        assert_eq!(outcome.done().unwrap().text, text);
    }
}
