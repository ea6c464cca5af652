//! Makes `state` and `deps` visible to the user's expressions.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Ident;

use crate::tokens::leaves;

/// Binds `word` to `value` once for each mention in `code`, with that mention's own hygiene. Any one
/// span would do only for code written in one place, and a `macro_rules!` may have put this together.
pub fn expose(word: &str, value: &Ident, code: &dyn ToTokens) -> TokenStream {
    let captured = format!("{{{word}");
    let mut after_dot = false;
    let mentions = leaves(code.to_token_stream()).filter_map(|leaf| {
        let is_dot = matches!(&leaf, TokenTree::Punct(punct) if punct.as_char() == '.');
        let is_range = is_dot && after_dot;
        let is_field = std::mem::replace(&mut after_dot, is_dot && !is_range);
        match leaf {
            TokenTree::Ident(ident) if ident == word && !is_field => Some(ident),
            TokenTree::Literal(text) if text.to_string().contains(&captured) => {
                Some(Ident::new(word, text.span()))
            }
            _ => None,
        }
    });
    let mentions: Vec<_> = mentions.collect();
    quote!(#(#[allow(unused_variables)] let #mentions = #value;)*)
}
