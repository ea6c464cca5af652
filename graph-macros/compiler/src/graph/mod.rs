//! `graph!`: parse, resolve, check, expand.

mod ast;
mod check;
mod expand;
mod model;
mod parse;
mod report;
mod resolve;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;
use check::Analysis;
pub use model::Model;

pub fn compile(runtime: &TokenStream, input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    // Whatever was understood is expanded even after errors, so that rustc checks its types, and
    // code that uses the graph raises no errors of its own.
    let code = analyze(input, &mut errors)
        .map(|(model, analysis)| expand::graph(runtime, &model, &analysis));
    quote!(#errors #code)
}

fn analyze(input: TokenStream, errors: &mut Errors) -> Option<(Model, Analysis)> {
    let model = understand(input, errors)?;
    let analysis = check::check(&model, check::BUDGET);
    report::faults(&model, &analysis, errors);
    Some((model, analysis))
}

/// The graph as written, before any checks on how it runs.
pub fn understand(input: TokenStream, errors: &mut Errors) -> Option<Model> {
    let graph = parse::graph(input, errors)?;
    Some(resolve::resolve(graph, errors))
}
