//! The compiler behind `graph!`, `Update!` and `#[derive(State)]`.
//!
//! This is a part of `graph-runtime`, and has no stable API of its own. It is an ordinary library, so
//! that build scripts and tests can run it.

#[cfg(feature = "build")]
pub mod build;
mod depth;
mod errors;
mod graph;
mod state;
mod tokens;
mod update;

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

/// Expands `graph!`. The input begins with the runtime's path in parentheses.
pub fn graph(input: TokenStream) -> TokenStream {
    let (runtime, input) = split_runtime(input);
    graph::compile(&runtime, input)
}

/// Expands `Update!`. The input begins with the runtime's path in parentheses.
pub fn update(input: TokenStream) -> TokenStream {
    let (runtime, input) = split_runtime(input);
    let expanded = depth::check(&input).and_then(|()| update::expand(&runtime, input));
    // A refused macro stands for `()` in a type. In a const it makes an error type, about which rustc
    // says nothing more.
    expanded.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(<() as #runtime::__private::Checked<{ #error }>>::Itself)
    })
}

/// Expands `#[derive(State)]`.
pub fn derive_state(input: TokenStream) -> TokenStream {
    let parsed = depth::check(&input).and_then(|()| syn::parse2(input));
    parsed.map_or_else(syn::Error::into_compile_error, state::derive)
}

fn split_runtime(input: TokenStream) -> (TokenStream, TokenStream) {
    let mut tokens = input.into_iter();
    let runtime = match tokens.next() {
        Some(TokenTree::Group(path)) => path.stream(),
        _ => quote!(graph_runtime),
    };
    (runtime, tokens.collect())
}
