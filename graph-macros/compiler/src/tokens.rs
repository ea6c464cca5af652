//! Small jobs on raw tokens.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Type, ext::IdentExt, spanned::Spanned};

use crate::errors::error;

/// An identifier's name, without any `r#`.
pub fn name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// Refuses a trait where a value's type must stand. After the `&` of generated code, `dyn A + B`
/// would not even parse.
pub fn sized(ty: Type) -> syn::Result<Type> {
    match ty {
        Type::TraitObject(_) | Type::ImplTrait(_) => Err(error(
            ty.span(),
            "expected a type, found a trait",
            "hold it by a pointer, as in `Arc<dyn Trait>`",
        )),
        _ => Ok(ty),
    }
}

/// Every token that is not a group, and a `#` where each group opens.
pub fn leaves(tokens: TokenStream) -> impl Iterator<Item = TokenTree> {
    let mut open = vec![tokens.into_iter()];
    std::iter::from_fn(move || {
        loop {
            match open.last_mut()?.next() {
                Some(TokenTree::Group(group)) => {
                    open.push(group.stream().into_iter());
                    return Some(proc_macro2::Punct::new('#', Spacing::Alone).into());
                }
                Some(leaf) => return Some(leaf),
                None => _ = open.pop(),
            }
        }
    })
}

/// Whether `word` stands in `tokens` for itself, and not only to begin a path such as `word::item`.
pub fn mentions(tokens: impl ToTokens, word: &Ident) -> bool {
    let mut leaves = leaves(tokens.into_token_stream()).peekable();
    let begins_path = |next: &TokenTree| matches!(next, TokenTree::Punct(colon) if colon.as_char() == ':' && colon.spacing() == Spacing::Joint);
    while leaves.any(|leaf| matches!(&leaf, TokenTree::Ident(ident) if ident == word)) {
        if !leaves.peek().is_some_and(begins_path) {
            return true;
        }
    }
    false
}

/// The same code, whose errors point at `span`.
pub fn located(code: &dyn ToTokens, span: Span) -> TokenStream {
    let locate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    code.to_token_stream().into_iter().map(locate).collect()
}

/// Puts `with` in place of each `Self`.
pub fn replace_self(tokens: TokenStream, with: &TokenStream) -> TokenStream {
    let replace = |tree: TokenTree| match tree {
        TokenTree::Ident(ident) if ident == "Self" => with.clone(),
        TokenTree::Group(old) => {
            let mut new = Group::new(old.delimiter(), replace_self(old.stream(), with));
            new.set_span(old.span());
            new.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().flat_map(replace).collect()
}

/// Code as a person would space it. `to_string` differs between a macro and a build script, and
/// their diagrams must not.
pub fn pretty(code: impl ToTokens) -> String {
    let mut out = String::new();
    // Whether the last word ends an operand, and whether it holds on to the next word.
    let (mut after_operand, mut glued) = (false, true);
    let mut generics = 0_usize;
    for word in words(code.into_token_stream()) {
        let is_operator =
            word.starts_with(|c: char| c.is_ascii_punctuation() && !"\"'_([{".contains(c));
        let opens_generics = word == "<" && (out.ends_with("::") || generics > 0);
        let closes_generics = word.chars().all(|c| c == '>') && generics > 0;
        let (space_before, holds_next) = match word.as_str() {
            "." | ".." | "..=" | "::" => (!after_operand, true),
            "," | ";" | ":" | "?" => (false, false),
            "!" => (!after_operand, true),
            "&" | "*" | "-" => (true, !after_operand),
            _ if opens_generics => (false, true),
            _ if closes_generics => (false, false),
            _ if word.starts_with(['(', '[']) => (!after_operand, false),
            _ => (true, false),
        };
        if space_before && !glued {
            out.push(' ');
        }
        out.push_str(&word);
        generics = (generics + usize::from(opens_generics)).saturating_sub(if closes_generics {
            word.len()
        } else {
            0
        });
        let is_keyword = ["if", "in", "let", "as", "mut", "match", "else", "for"].contains(&&*word);
        after_operand = (!is_operator && !is_keyword) || word == "?" || closes_generics;
        glued = holds_next;
    }
    out
}

/// Identifiers, literals, whole operators and whole groups.
fn words(tokens: TokenStream) -> Vec<String> {
    const OPERATORS: [&str; 13] = [
        "::", "..", "..=", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "->", "=>",
    ];
    let mut words = Vec::<String>::new();
    let mut joint = false;
    for tree in tokens {
        let word = match &tree {
            TokenTree::Group(group) => {
                let inner = pretty(group.stream());
                match group.delimiter() {
                    Delimiter::Parenthesis => format!("({inner})"),
                    Delimiter::Bracket => format!("[{inner}]"),
                    Delimiter::Brace => format!("{{ {inner} }}"),
                    Delimiter::None => inner,
                }
            }
            leaf => leaf.to_string(),
        };
        match words.last_mut() {
            Some(last)
                if joint && (last == "'" || OPERATORS.contains(&&*format!("{last}{word}"))) =>
            {
                last.push_str(&word);
            }
            _ => words.push(word),
        }
        joint = matches!(tree, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint);
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn code_is_spaced_as_people_write_it() {
        for code in [
            "Verdict::Rough if state.revisions < 5",
            "!state.done && *deps > -1",
            "let Some(x) = state.items.get(0..=2)",
            "for t in state.topics.iter().map(f).collect::<Vec<String>>()",
            "matches!(state.kind, A | B { n: 1, .. })",
            "a - b * &c[0] != \"x y\"",
        ] {
            let tokens: proc_macro2::TokenStream = code.parse().unwrap();
            assert_eq!(super::pretty(tokens), code);
        }
    }
}
