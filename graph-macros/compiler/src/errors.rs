//! Collects errors, so that independent ones are reported together.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

#[derive(Debug, Default)]
pub struct Errors(pub Vec<syn::Error>);

impl Errors {
    pub fn at(&mut self, span: Span, problem: impl Display, help: impl Display) {
        self.0.push(error(span, problem, help));
    }

    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

pub fn error(span: Span, problem: impl Display, help: impl Display) -> syn::Error {
    syn::Error::new(span, format!("{problem}\nhelp: {help}"))
}

/// The known name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = (name.chars().count() + 1) / 3;
    let distances = known
        .iter()
        .map(|&known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    let closest = distances.min_by_key(|(distance, _)| *distance)?;
    (closest.0 <= allowed).then_some(closest.1)
}

/// The error for a word that is not one of a fixed few.
pub fn unknown(what: &str, word: &syn::Ident, known: &[&str]) -> syn::Error {
    let help = match nearest(&word.to_string(), known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("expected one of `{}`", known.join("`, `")),
    };
    error(word.span(), format!("unknown {what} `{word}`"), help)
}
