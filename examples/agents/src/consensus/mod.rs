//! Several writers answer one question at once, each from its own angle, and a reviewer merges
//! their drafts.

mod stand_in;

use graph_agents::{JsonSchema, Model, Request, Settings};
use graph_runtime::prelude::*;

use crate::library::Library;
pub use stand_in::stand_in;

const MAX_WRITERS: usize = 5;

#[derive(State, Clone, Debug, Default)]
pub struct Panel {
    pub question: String,
    pub notes: Vec<String>,
    /// In the order of their angles, whichever writer finishes first.
    #[reduce(append)]
    pub drafts: Vec<String>,
    pub answer: String,
}

#[derive(Debug)]
pub struct Desk {
    pub model: Model,
    pub library: Library,
}

graph! {
    /// Writes several drafts at once, and merges them into one answer.
    pub Consensus<Panel, Desk> {
        nodes { supervisor, writer, reviewer }

        START -> supervisor;
        supervisor(angles) -> for angle in angles => writer(angle);
        writer -> reviewer -> END;
    }
}

const ASSIGN: &str = "Name a few angles from which to answer this question, in a word or two each.";
const WRITE: &str = "Answer the question briefly from the notes below it, with an eye to: ";
const MERGE: &str = "Merge these drafts into one answer. Lead with what most of them agree on.";

#[derive(Deserialize, JsonSchema)]
struct Assignment {
    #[schemars(length(min = 2, max = MAX_WRITERS))]
    angles: Vec<String>,
}

async fn supervisor(panel: &Panel, ctx: &Context<Desk>) -> Result<(Update<Panel>, Vec<String>)> {
    let Desk { model, library } = ctx.deps();
    let notes = library.search(&panel.question, 6).into_iter();
    let notes = notes.map(|note| format!("{}: {}", note.heading, note.text));

    let request = Request::from(&panel.question).with_prompt(ASSIGN);
    let Assignment { mut angles } = model.extract(ctx, request).await?;
    angles.truncate(MAX_WRITERS);
    Ok((Panel::update().notes(notes.collect()), angles))
}

async fn writer(
    panel: &Panel,
    ctx: &Context<Desk>,
    angle: String,
) -> Result<Update![Panel: drafts]> {
    let request = Request::from(format!("{}\n{}", panel.question, panel.notes.join("\n")))
        .with_prompt(format!("{WRITE}{angle}"))
        .with_settings(Settings::new().temperature(0.9));
    let draft = ctx.deps().model.chat(ctx, request).await?;
    Ok(Panel::update().drafts(vec![draft.text().to_owned()]))
}

async fn reviewer(panel: &Panel, ctx: &Context<Desk>) -> Result<Update<Panel>> {
    if panel.drafts.is_empty() {
        return Err("the supervisor named no angle, so there is no draft".into());
    }
    let drafts = format!("{}\n\n{}", panel.question, panel.drafts.join("\n\n"));
    let request = Request::from(drafts).with_prompt(MERGE);
    let answer = ctx.deps().model.chat(ctx, request).await?;
    Ok(Panel::update().answer(answer.text().to_owned()))
}
