//! AlphaCodium's two phases: a straight analysis of a problem, and then a loop that repairs code
//! against the given tests and some that the model adds.

#![allow(missing_docs, reason = "the example explains what is not plain")]

pub mod sandbox;
mod stand_in;

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;
use serde::de::DeserializeOwned;

use sandbox::{Failure, Test};
pub use stand_in::stand_in;

pub const SAMPLE: &str = include_str!("../data/largest_run.json");
pub const MAX_FIXES: u32 = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Problem {
    pub statement: String,
    pub tests: Vec<Test>,
}

#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    pub problem: Problem,
    #[reduce(append)]
    pub analysis: Vec<String>,
    pub approaches: Vec<String>,
    pub chosen: String,
    pub added_tests: Vec<Test>,
    /// The newest candidate.
    pub code: String,
    /// The best so far, which each fix starts from.
    pub best: Option<Trial>,
    #[reduce(add)]
    pub fixes: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub code: String,
    pub given_failures: Vec<Failure>,
    pub added_failures: Vec<Failure>,
}

impl Trial {
    /// Lower is better. The given tests come first, since those that a model adds may be wrong.
    pub fn faults(&self) -> (usize, usize) {
        (self.given_failures.len(), self.added_failures.len())
    }
}

graph! {
    /// Thinks a problem through, and then writes code and repairs it until its tests pass.
    pub CodeFlow<Work, Model> {
        nodes {
            reflect, reason_on_tests, propose, rank, add_tests, write, fix,
            // No repair can pass by changing the tests.
            #[needs(code)] #[after(add_tests, unchanged(problem, added_tests))] run_tests,
        }

        START -> reflect -> reason_on_tests -> propose -> rank -> add_tests -> write -> run_tests;
        run_tests(passed) -> if passed || state.fixes >= MAX_FIXES { END } else { fix };
        fix -> run_tests;
    }
}

const REFLECT: &str = "List the problem's goal, inputs, outputs and rules, in a few points.";
const REASON: &str = "Explain, in one point for each test, why its arguments give its result.";
const PROPOSE: &str = "Describe two or three approaches, in one point each, without code.";
const RANK: &str = "Choose the approach that is the most surely right, and then the simplest.";
const ADD_TESTS: &str = "Add a few tests of edge cases that the given ones miss.";
const WRITE: &str = "Write the chosen approach.";
const FIX: &str = "Correct the code in `best`, so that the tests that it failed will pass.";
const LANGUAGE: &str = "Code is in Rhai, which is like Rust without types, `mut` or floats. \
    It defines `fn solve`, which takes the arguments of a test.";

#[derive(Deserialize, JsonSchema)]
struct Points {
    #[schemars(length(min = 1, max = 8))]
    points: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Choice {
    /// The approach, in one point.
    approach: String,
}

#[derive(Deserialize, JsonSchema)]
struct Tests {
    #[schemars(length(max = 8))]
    tests: Vec<Test>,
}

#[derive(Deserialize, JsonSchema)]
struct Code {
    code: String,
}

async fn reflect(work: &Work, ctx: &Context<Model>) -> Result<Update<Work>> {
    let Points { points } = ask(work, ctx, REFLECT).await?;
    Ok(Work::update().analysis(points))
}

async fn reason_on_tests(work: &Work, ctx: &Context<Model>) -> Result<Update<Work>> {
    let Points { points } = ask(work, ctx, REASON).await?;
    Ok(Work::update().analysis(points))
}

async fn propose(work: &Work, ctx: &Context<Model>) -> Result<Update<Work>> {
    let Points { points } = ask(work, ctx, PROPOSE).await?;
    Ok(Work::update().approaches(points))
}

async fn rank(work: &Work, ctx: &Context<Model>) -> Result<Update<Work>> {
    let Choice { approach } = ask(work, ctx, RANK).await?;
    Ok(Work::update().chosen(approach))
}

async fn add_tests(work: &Work, ctx: &Context<Model>) -> Result<Update![Work: added_tests]> {
    let Tests { mut tests } = ask(work, ctx, ADD_TESTS).await?;
    let given = &work.problem.tests;
    tests.retain(|test| given.iter().all(|known| known.arguments != test.arguments));
    Ok(Work::update().added_tests(tests))
}

async fn write(work: &Work, ctx: &Context<Model>) -> Result<Update![Work: code]> {
    let Code { code } = ask(work, ctx, WRITE).await?;
    Ok(Work::update().code(code))
}

/// Runs the newest candidate, and keeps it unless it does worse than the best.
async fn run_tests(work: &Work) -> Result<(Update![Work: best], bool)> {
    let trial = Trial {
        code: work.code.clone(),
        given_failures: sandbox::failures(&work.code, &work.problem.tests).await?,
        added_failures: sandbox::failures(&work.code, &work.added_tests).await?,
    };
    let faults = trial.faults();
    if work
        .best
        .as_ref()
        .is_some_and(|best| best.faults() < faults)
    {
        return Ok((Work::update(), false));
    }
    Ok((Work::update().best(Some(trial)), faults == (0, 0)))
}

async fn fix(work: &Work, ctx: &Context<Model>) -> Result<Update![Work: code, fixes]> {
    let Code { code } = ask(work, ctx, FIX).await?;
    Ok(Work::update().code(code).fixes(1))
}

/// Each stage sees all the work so far.
async fn ask<T: DeserializeOwned + JsonSchema>(
    work: &Work,
    ctx: &Context<Model>,
    task: &str,
) -> Result<T> {
    let request =
        Request::from(serde_json::to_string(work)?).with_prompt(format!("{task}\n{LANGUAGE}"));
    Ok(ctx.deps().extract(ctx, request).await?)
}
