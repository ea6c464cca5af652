//! Runs candidates in an embedded interpreter, which has no files, processes or network.

use std::{
    thread,
    time::{Duration, Instant},
};

use graph_agents::JsonSchema;
use graph_runtime::prelude::*;
use rhai::{
    Dynamic, Engine, Scope,
    serde::{from_dynamic, to_dynamic},
};
use serde_json::Value;
use tokio::sync::oneshot;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Test {
    pub arguments: Vec<Value>,
    pub expected: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub test: Test,
    /// The wrong result, or the error.
    pub got: String,
}

/// The tests that the function `solve` in `code` does not pass.
pub async fn failures(code: &str, tests: &[Test]) -> Result<Vec<Failure>> {
    let (code, tests) = (code.to_owned(), tests.to_vec());
    let (sender, receiver) = oneshot::channel();
    // The interpreter recurses, so it needs a stack that outlasts its limits.
    thread::Builder::new()
        .stack_size(256 << 20)
        .spawn(move || {
            let failures = tests.into_iter().filter_map(|test| {
                let got = match run(&code, &test) {
                    Ok(result) if result == test.expected => return None,
                    Ok(result) => result.to_string(),
                    Err(error) => format!("error: {error}"),
                };
                let got = got.chars().take(300).collect();
                Some(Failure { test, got })
            });
            sender.send(failures.collect())
        })?;
    Ok(receiver.await?)
}

fn run(code: &str, test: &Test) -> Result<Value, Box<rhai::EvalAltResult>> {
    let engine = limited_engine();
    let program = engine.compile(code)?;
    let arguments: Result<Vec<_>, _> = test.arguments.iter().map(to_dynamic).collect();
    let result: Dynamic = engine.call_fn(&mut Scope::new(), &program, "solve", arguments?)?;
    from_dynamic(&result)
}

fn limited_engine() -> Engine {
    let deadline = Instant::now() + Duration::from_secs(20);
    let mut engine = Engine::new();
    engine
        .set_max_operations(200_000)
        .set_max_call_levels(64)
        .set_max_expr_depths(64, 64)
        .set_max_variables(256)
        .set_max_string_size(100_000)
        .set_max_array_size(10_000)
        .set_max_map_size(10_000)
        // One operation on a large array can be slow, so their count is not enough.
        .on_progress(move |_| (Instant::now() > deadline).then_some(Dynamic::UNIT))
        .on_print(|_| {})
        .on_debug(|_, _, _| {})
        .register_fn("sleep", |_: i64| {})
        .disable_symbol("eval");
    engine
}
