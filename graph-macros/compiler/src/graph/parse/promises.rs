//! The attributes that make promises.

use syn::{
    Attribute, Ident, LitStr, Token, ext::IdentExt, parenthesized, parse::ParseStream,
    spanned::Spanned, token,
};

use crate::{
    errors::{error, unknown},
    graph::ast::{Promise, Terms},
};

const AFTER: &str = "write it as in `#[after(review, unchanged(amount))]`";

pub fn after(attr: &Attribute) -> syn::Result<Promise<Ident>> {
    let (mut nodes, mut unchanged) = (Vec::new(), Vec::new());
    attr.parse_args_with(|input: ParseStream| {
        each_name(input, "node", |word, input| {
            if !input.peek(token::Paren) {
                nodes.push(word);
                return Ok(());
            }
            if word != "unchanged" {
                return Err(unknown("option", &word, &["unchanged"]));
            }
            let list;
            parenthesized!(list in input);
            if list.is_empty() {
                return Err(error(word.span(), "`unchanged` names no field", AFTER));
            }
            unchanged.extend(fields(&list)?);
            Ok(())
        })
    })?;
    if nodes.is_empty() {
        let problem = "`#[after]` names no node";
        return Err(error(attr.path().span(), problem, AFTER));
    }
    Ok(promise(attr, Terms::After { nodes, unchanged }))
}

pub fn needs(attr: &Attribute) -> syn::Result<Promise<Ident>> {
    Ok(promise(attr, Terms::Needs(attr.parse_args_with(fields)?)))
}

pub fn promise(attr: &Attribute, terms: Terms<Ident>) -> Promise<Ident> {
    Promise {
        first: attr.pound_token.span,
        last: attr.bracket_token.span.join(),
        terms,
    }
}

fn fields(input: ParseStream) -> syn::Result<Vec<Ident>> {
    let mut fields = Vec::new();
    each_name(input, "field", |field, input| {
        if input.peek(Token![.]) {
            let help = if field == "state" {
                "leave out `state.`".to_owned()
            } else {
                format!("an update names only the state's own fields, so write `{field}`")
            };
            return Err(error(
                field.span(),
                "a promise names a field, not a path",
                help,
            ));
        }
        fields.push(field);
        Ok(())
    })?;
    Ok(fields)
}

/// Reads names with commas between them. `take` may read more after each.
fn each_name(
    input: ParseStream,
    what: &str,
    mut take: impl FnMut(Ident, ParseStream) -> syn::Result<()>,
) -> syn::Result<()> {
    while !input.is_empty() {
        if input.peek(LitStr) {
            let problem = format!("a {what} is named by an identifier, not by a string");
            return Err(error(input.span(), problem, "remove the quotes"));
        }
        let name = Ident::parse_any(input);
        let expected =
            |e: syn::Error| syn::Error::new(e.span(), format!("expected the name of a {what}"));
        take(name.map_err(expected)?, input)?;
        if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
            let help = format!(
                "a promise lists each {what} by its name alone, and must hold for all of them"
            );
            return Err(error(input.span(), "expected `,`", help));
        }
    }
    Ok(())
}
