//! Refuses code so deep that parsing it would overflow rustc's stack. Macros are built without
//! optimisation, and there that takes under 300 levels of a type, or 3,000 operators.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

use crate::errors::error;

const MAX_NESTING: usize = 64;
const MAX_OPERATORS: usize = 1_000;

/// An estimate from tokens alone, which errs towards accepting.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// Open brackets, with the `<` of generics.
    nesting: usize,
    /// Operators so far in the expressions that are open.
    operators: usize,
}

pub fn check(tokens: &TokenStream) -> syn::Result<()> {
    check_within(tokens.clone(), Depth::default())
}

fn check_within(tokens: TokenStream, outer: Depth) -> syn::Result<()> {
    let (mut depth, mut previous) = (outer, String::new());
    for token in tokens {
        match &token {
            TokenTree::Group(_) => depth.nesting += 1,
            TokenTree::Punct(punct) => match (&*previous, punct.as_char()) {
                (_, ';') | ("-" | "=", '>') => depth = outer,
                (_, ',') => depth.operators = outer.operators,
                // Alternatives, of a pattern or before an arrow, are a flat list.
                (before, '|') if before != "|" && punct.spacing() == Spacing::Alone => {
                    depth.operators = outer.operators;
                }
                (_, '#' | ':') => {}
                (name, '<') if name == ":" || name.starts_with(char::is_uppercase) => {
                    depth.nesting += 1;
                }
                (_, '>') if depth.nesting > outer.nesting => depth.nesting -= 1,
                _ => depth.operators += 1,
            },
            TokenTree::Ident(_) | TokenTree::Literal(_) => {}
        }
        depth.allowed_at(&token)?;

        previous = match token {
            TokenTree::Group(group) => {
                check_within(group.stream(), depth)?;
                depth.nesting -= 1;
                if group.delimiter() == Delimiter::Brace {
                    depth = outer;
                }
                String::new()
            }
            leaf => leaf.to_string(),
        };
    }
    Ok(())
}

impl Depth {
    fn allowed_at(self, token: &TokenTree) -> syn::Result<()> {
        let problem = if self.nesting > MAX_NESTING {
            format!("brackets are nested more than {MAX_NESTING} deep")
        } else if self.operators > MAX_OPERATORS {
            format!("this expression has more than {MAX_OPERATORS} operators")
        } else {
            return Ok(());
        };
        let help = "move a part of it into a function or a type alias";
        Err(error(token.span(), problem, help))
    }
}

#[cfg(test)]
mod tests {
    fn nested(open: &str, close: &str, levels: usize) -> String {
        format!("{}T{}", open.repeat(levels), close.repeat(levels))
    }

    #[test]
    fn each_macro_refuses_deep_code_with_an_error() {
        for (open, close, message) in [
            ("(", ",)", "more than 64 deep"),
            ("Vec<", ">", "more than 64 deep"),
            ("Map<K, ", ">", "more than 64 deep"),
            ("&", "", "more than 1000 operators"),
        ] {
            let ty: proc_macro2::TokenStream = nested(open, close, 1_100).parse().unwrap();
            for code in [
                crate::graph(quote::quote!((rt) G<#ty> { nodes { a } START -> a -> END; })),
                crate::update(quote::quote!((rt) #ty: a)),
                crate::derive_state(quote::quote!(struct S { a: #ty })),
            ] {
                assert!(code.to_string().contains(message), "{open}");
            }
        }
    }

    #[test]
    fn the_limits_are_exact() {
        let passes = |code: String| super::check(&code.parse().unwrap()).is_ok();
        for (open, close, most) in [("[", "]", 64), ("f::<", ">", 64), ("", ".f()", 1_000)] {
            assert!(passes(nested(open, close, most)), "{open}{close}");
            assert!(!passes(nested(open, close, most + 1)), "{open}{close}");
        }
        assert!(!passes("x || ".repeat(600)));
    }

    #[test]
    fn long_flat_code_is_not_deep() {
        for part in [
            "a -> ",
            "'a'..='z' | ",
            "a = f.with(&x), ",
            "a: Vec<Option<T>>, ",
            "if MAX < x && !y { a } else ",
            "A if N < -1 => a, ",
            "x < 1 << 2, ",
            "#[doc = \"\"] ",
        ] {
            let code = part.repeat(3_000).parse().unwrap();
            assert!(super::check(&code).is_ok(), "{part}");
        }
    }
}
