//! Reflexion: answer, criticise the answer, search for what it lacks, and revise.

mod stand_in;

use graph_agents::{JsonSchema, Model, Request, json};
use graph_runtime::prelude::*;

use crate::library::Library;
pub use stand_in::stand_in;

pub const MAX_REVISIONS: usize = 3;
const RESPONDER: &str = "Answer the question. Then criticise your answer, and suggest searches.";
const REVISOR: &str = "Revise the last answer from the evidence, heeding every earlier critique. \
    Then criticise it again. Suggest searches only if it still lacks something.";

#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inquiry {
    pub question: String,
    #[reduce(append)]
    pub attempts: Vec<Attempt>,
    #[reduce(append)]
    pub evidence: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub answer: String,
    /// What the answer lacks.
    pub critique: String,
    /// Searches that would mend that. None, if the answer is good enough.
    #[schemars(length(max = 3))]
    pub queries: Vec<String>,
}

pub struct Study {
    pub model: Model,
    pub library: Library,
}

graph! {
    /// Revises an answer until the model is content, or the revisions run out.
    pub Reflexion<Inquiry, Study> {
        nodes { responder, tools, revisor }

        START -> responder -> tools -> revisor;
        revisor -> if state.queries().is_empty() || state.attempts.len() > MAX_REVISIONS {
            END
        } else {
            tools
        };
    }
}

async fn responder(inquiry: &Inquiry, ctx: &Context<Study>) -> Result<Update<Inquiry>> {
    attempt(RESPONDER, inquiry, ctx).await
}

async fn tools(inquiry: &Inquiry, ctx: &Context<Study>) -> Result<Update<Inquiry>> {
    let mut found = Vec::new();
    for query in inquiry.queries() {
        for passage in ctx.deps().library.search(query, 1) {
            if !inquiry.evidence.contains(&passage.text) && !found.contains(&passage.text) {
                found.push(passage.text.clone());
            }
        }
    }
    Ok(Inquiry::update().evidence(found))
}

async fn revisor(inquiry: &Inquiry, ctx: &Context<Study>) -> Result<Update<Inquiry>> {
    attempt(REVISOR, inquiry, ctx).await
}

/// The model sees the whole inquiry, with every earlier answer and critique.
async fn attempt(prompt: &str, inquiry: &Inquiry, ctx: &Context<Study>) -> Result<Update<Inquiry>> {
    let request = Request::from(json!(inquiry).to_string()).with_prompt(prompt);
    let attempt = ctx.deps().model.extract(ctx, request).await?;
    Ok(Inquiry::update().attempts(vec![attempt]))
}

impl Inquiry {
    pub fn new(question: impl Into<String>) -> Self {
        Self {
            question: question.into(),
            ..Self::default()
        }
    }

    fn queries(&self) -> &[String] {
        self.attempts.last().map_or(&[], |last| &last.queries)
    }
}
