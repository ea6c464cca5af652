//! Attributes on a graph and on its nodes.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::{
    Attribute, Expr, ExprLit, Ident, Lit, Meta, Path, Token, parse::ParseStream, parse_quote,
    punctuated::Punctuated, spanned::Spanned,
};

use super::{
    closures::{self, Role},
    promises,
};
use crate::{
    errors::{Errors, error, nearest, unknown},
    graph::ast::{Lint, Options, Retry, Terms},
};

const LINTS: [(&str, Lint); 3] = [
    ("write_conflict", Lint::WriteConflict),
    ("stalled_join", Lint::StalledJoin),
    ("uneven_merge", Lint::UnevenMerge),
];

/// Each attribute of a node, with an example.
const ON_NODES: [(&str, &str); 10] = [
    ("retry", "retry(3)"),
    ("timeout", "timeout(30s)"),
    ("on_error", "on_error(fallback)"),
    ("concurrency", "concurrency(8)"),
    ("defer", "defer"),
    ("alias", "alias(old_name)"),
    ("after", "after(review)"),
    ("at_most_once", "at_most_once"),
    ("needs", "needs(field)"),
    ("allow", "allow(write_conflict)"),
];

const RETRY_OPTIONS: [&str; 6] = [
    "backoff",
    "max_backoff",
    "factor",
    "jitter",
    "when",
    "resume",
];

/// Takes out our own `allow`s. The rest go on the graph's type.
pub fn of_graph(attrs: Vec<Attribute>, errors: &mut Errors) -> (Vec<Attribute>, Vec<Lint>) {
    let (mut kept, mut allows) = (Vec::new(), Vec::new());
    for attr in attrs {
        let name = attr
            .path()
            .get_ident()
            .map(Ident::to_string)
            .unwrap_or_default();
        match name.as_str() {
            "cfg" | "cfg_attr" => {
                errors.at(
                    attr.path().span(),
                    format!("`#[{name}]` cannot stand here"),
                    "put it before `graph!`",
                );
            }
            "allow" => {
                let others = errors
                    .keep(allow(&attr, &mut allows, true))
                    .unwrap_or_default();
                kept.extend(others.into_iter().map(|lint| parse_quote!(#[allow(#lint)])));
            }
            _ if ON_NODES.iter().any(|(known, _)| *known == name) => {
                errors.at(
                    attr.path().span(),
                    format!("`#[{name}]` belongs to a node"),
                    "move it into `nodes { .. }`",
                );
            }
            _ => kept.push(attr),
        }
    }
    (kept, allows)
}

pub fn of_node(attrs: Vec<Attribute>, errors: &mut Errors) -> Options {
    let mut options = Options::default();
    for attr in attrs {
        errors.keep(add(attr, &mut options));
    }
    options.on_error =
        (options.on_error).map(|fallback| closures::complete(fallback, Role::Fallback, errors));
    options
}

fn add(attr: Attribute, options: &mut Options) -> syn::Result<()> {
    let word = attr.path().require_ident()?.clone();
    let name = word.to_string();
    match name.as_str() {
        "doc" => {
            options.docs.push(attr);
            return Ok(());
        }
        "cfg" | "cfg_attr" => {
            let problem = "a node cannot be conditional, since removing it would void the checks";
            let help =
                "put the `#[cfg]` on two versions of the node's function, or before `graph!`";
            return Err(error(word.span(), problem, help));
        }
        "interrupt" | "interrupt_before" | "interrupt_after" | "pause_before" | "pause_after" => {
            let help = "call `pause_before(Graph::node)` or `pause_after` on the thread, or `ctx.ask(..)` in the node";
            return Err(error(
                word.span(),
                "a pause is not a part of the graph",
                help,
            ));
        }
        "unchanged" => {
            let help = "say since which node, as in `#[after(review, unchanged(amount))]`";
            return Err(error(
                word.span(),
                "`unchanged` is a part of `#[after]`",
                help,
            ));
        }
        _ => {}
    }
    let Some((_, example)) = ON_NODES.iter().find(|(known, _)| *known == name) else {
        return Err(unknown(
            "attribute",
            &word,
            &ON_NODES.map(|(known, _)| known),
        ));
    };
    let has_arguments = matches!(&attr.meta, Meta::List(list) if !list.tokens.is_empty());
    let is_flag = name == "defer" || name == "at_most_once";
    if has_arguments == is_flag
        || (name == "at_most_once" && attr.meta.require_name_value().is_ok())
    {
        return Err(error(
            word.span(),
            format!("malformed `#[{name}]`"),
            format!("write it as in `#[{example}]`"),
        ));
    }

    let repeated = match name.as_str() {
        "retry" => options
            .retry
            .replace(attr.parse_args_with(retry)?)
            .is_some(),
        "timeout" => options
            .timeout
            .replace(attr.parse_args_with(duration)?)
            .is_some(),
        "on_error" => options.on_error.replace(attr.parse_args()?).is_some(),
        "concurrency" => options
            .concurrency
            .replace(attr.parse_args_with(count)?)
            .is_some(),
        "defer" => std::mem::replace(&mut options.defer, true),
        "after" | "at_most_once" | "needs" => {
            options.promises.push(match name.as_str() {
                "after" => promises::after(&attr)?,
                "needs" => promises::needs(&attr)?,
                _ => promises::promise(&attr, Terms::AtMostOnce),
            });
            false
        }
        "alias" => {
            let aliases = attr.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated)?;
            options.aliases.extend(aliases);
            false
        }
        _ => allow(&attr, &mut options.allows, false).map(|_| false)?,
    };
    if repeated {
        return Err(error(
            word.span(),
            format!("`#[{name}]` is given twice"),
            "keep one",
        ));
    }
    Ok(())
}

/// Adds our own lints to `allows`, and gives the others.
fn allow(attr: &Attribute, allows: &mut Vec<Lint>, others_too: bool) -> syn::Result<Vec<Path>> {
    let names = LINTS.map(|(name, _)| name);
    let mut others = Vec::new();
    for lint in attr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)? {
        let Meta::Path(path) = lint else {
            continue;
        };
        match (
            LINTS.iter().find(|(name, _)| path.is_ident(name)),
            path.get_ident(),
        ) {
            (Some((_, lint)), _) => allows.push(*lint),
            (None, Some(word)) if !others_too || nearest(&word.to_string(), &names).is_some() => {
                return Err(unknown("check", word, &names));
            }
            (None, _) => others.push(path),
        }
    }
    Ok(others)
}

fn retry(input: ParseStream) -> syn::Result<Retry> {
    let span = input.span();
    if input.peek(Ident) && input.peek2(Token![=]) {
        let help = "write it as in `#[retry(3, backoff = 1s)]`";
        return Err(error(span, "the number of attempts comes first", help));
    }
    let mut settings = vec![(
        Ident::new("attempts", span),
        count(input)?.into_token_stream(),
    )];
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        let option: Ident = input.parse()?;
        if !RETRY_OPTIONS.iter().any(|known| option == known) {
            return Err(unknown("option", &option, &RETRY_OPTIONS));
        }
        input.parse::<Token![=]>()?;
        let value = match option.to_string().as_str() {
            "backoff" | "max_backoff" => duration(input)?,
            "factor" => {
                let factor: Expr = input.parse()?;
                quote_spanned!(factor.span()=> __rt::From::from(#factor))
            }
            _ => input.parse::<Expr>()?.into_token_stream(),
        };
        settings.push((option, value));
    }
    Ok(Retry { span, settings })
}

fn count(input: ParseStream) -> syn::Result<Expr> {
    match input.parse()? {
        Expr::Lit(ExprLit {
            lit: Lit::Int(zero),
            ..
        }) if zero.base10_digits() == "0" => Err(error(
            zero.span(),
            "with 0 the node would never run",
            "the least is 1",
        )),
        count => Ok(count),
    }
}

/// A number with a unit, or any expression of type `Duration`.
fn duration(input: ParseStream) -> syn::Result<TokenStream> {
    let expr: Expr = input.parse()?;
    let Expr::Lit(ExprLit { lit, .. }) = &expr else {
        return Ok(expr.into_token_stream());
    };
    let digits = match lit {
        Lit::Int(number) => number.base10_digits(),
        Lit::Float(number) => number.base10_digits(),
        _ => "",
    };
    let nanos_per_unit = match lit.suffix() {
        "us" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        "m" => 60e9,
        "h" => 3600e9,
        "d" => 86_400e9,
        _ => f64::NAN,
    };
    let nanos = digits
        .parse::<f64>()
        .map_or(f64::NAN, |number| number * nanos_per_unit);
    if nanos.is_nan() {
        let help = "write a number with a unit, such as `250ms`, `30s`, `5m`, `1h` or `3d`";
        return Err(error(lit.span(), "expected a duration", help));
    }
    let nanos = nanos.round() as u64;
    Ok(quote_spanned!(lit.span()=> __rt::Duration::from_nanos(#nanos)))
}
