//! Plans, researches, drafts and revises an essay. On a thread it can pause after any node, so that
//! a person can edit the plan or the draft, or go back and branch.

mod stand_in;

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;

use crate::library::Library;
pub use stand_in::stand_in;

const MAX_DRAFTS: u32 = 2;

#[derive(State, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Essay {
    pub topic: String,
    pub plan: String,
    #[reduce(append)]
    pub notes: Vec<String>,
    pub draft: String,
    pub critique: String,
    #[reduce(add)]
    pub drafts: u32,
}

/// What the nodes work with.
#[derive(Debug)]
pub struct Desk {
    pub model: Model,
    pub library: Library,
}

impl Desk {
    /// This model, and the sample notes.
    pub fn new(model: impl Into<Model>) -> Self {
        let (model, library) = (model.into(), Library::sample());
        Self { model, library }
    }
}

graph! {
    /// Plans an essay, drafts it, and revises it after a critique.
    pub EssayWriter<Essay, Desk> {
        nodes { plan, research_plan, generate, reflect, research_critique }

        START -> plan -> research_plan -> generate;
        generate -> if state.drafts < MAX_DRAFTS { reflect } else { END };
        reflect -> research_critique -> generate;
    }
}

const PLAN: &str = "Outline a short essay on the user's topic: one line for each section.";
const SEARCH: &str = "Write up to three search queries that would find facts for this.";
const WRITE: &str = "Write a short essay that follows the plan, rests on the notes, and \
    answers the critique if there is one.";
const REFLECT: &str = "You are a teacher. Say briefly what this essay lacks.";

async fn plan(essay: &Essay, ctx: &Context<Desk>) -> Result<Update<Essay>> {
    if essay.topic.trim().is_empty() {
        return Err("the essay needs a topic".into());
    }
    let plan = ask(ctx, PLAN, &essay.topic).await?;
    // A thread keeps its state, so a new topic must clear what the last one left.
    let fresh = Essay::update().replace_notes(vec![]).replace_drafts(0);
    Ok(fresh.critique(String::new()).plan(plan))
}

async fn research_plan(essay: &Essay, ctx: &Context<Desk>) -> Result<Update<Essay>> {
    research(essay, ctx, &essay.plan).await
}

async fn generate(essay: &Essay, ctx: &Context<Desk>) -> Result<Update<Essay>> {
    let brief = serde_json::to_string_pretty(essay)?;
    let draft = ask(ctx, WRITE, &brief).await?;
    Ok(Essay::update().draft(draft).drafts(1))
}

async fn reflect(essay: &Essay, ctx: &Context<Desk>) -> Result<Update<Essay>> {
    Ok(Essay::update().critique(ask(ctx, REFLECT, &essay.draft).await?))
}

async fn research_critique(essay: &Essay, ctx: &Context<Desk>) -> Result<Update<Essay>> {
    research(essay, ctx, &essay.critique).await
}

#[derive(Deserialize, JsonSchema)]
struct Searches {
    #[schemars(length(max = 3), inner(length(max = 80)))]
    queries: Vec<String>,
}

/// Has the model write queries for `need`, and notes what they find on the essay's topic.
async fn research(essay: &Essay, ctx: &Context<Desk>, need: &str) -> Result<Update<Essay>> {
    let Desk { model, library } = ctx.deps();
    let request = Request::from(format!("{}\n{need}", essay.topic)).with_prompt(SEARCH);
    let Searches { queries } = model.extract(ctx, request).await?;

    let on_topic = library.search(&essay.topic, 20);
    let mut notes = Vec::new();
    for passage in queries.iter().flat_map(|query| library.search(query, 1)) {
        let is_new = !essay.notes.contains(&passage.text) && !notes.contains(&passage.text);
        if is_new && on_topic.contains(&passage) {
            notes.push(passage.text.clone());
        }
    }
    Ok(Essay::update().notes(notes))
}

async fn ask(ctx: &Context<Desk>, prompt: &str, text: &str) -> Result<String> {
    let request = Request::from(text).with_prompt(prompt);
    Ok(ctx.deps().model.chat(ctx, request).await?.text().to_owned())
}
