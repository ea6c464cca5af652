//! Edge statements.

use proc_macro2::{Span, TokenTree};
use syn::{
    Expr, Ident, Pat, Token, braced, bracketed, buffer::Cursor, parenthesized, parse::ParseStream,
    token,
};

use super::node_name;
use crate::{
    errors::error,
    graph::ast::{Arm, Flow, Head, Link, Statement},
    tokens::leaves,
};

pub fn statement(input: ParseStream) -> syn::Result<Statement> {
    refuse_await(input)?;
    let head = head(input)?;
    let mut links = Vec::new();
    while links.is_empty() || input.peek(Token![->]) {
        if input.parse::<Option<Token![->]>>()?.is_none() {
            let help = if input.peek(token::Brace) {
                "edges need no block of their own; write them straight after `nodes { .. }`"
            } else {
                "an edge is written `from -> to;`"
            };
            return Err(error(input.span(), "expected `->`", help));
        }
        links.push(link(input)?);
    }
    if input.peek(Token![|]) {
        let help = "run both with `[a, b]`, or choose one with `if` or `match`";
        return Err(error(
            input.span(),
            "`|` can only stand before the first arrow",
            help,
        ));
    }
    if input.peek(Token![,]) {
        let help = "end each chain of edges with `;`, or run several nodes at once with `[a, b]`";
        return Err(error(input.span(), "expected `;`, found `,`", help));
    }
    if input.parse::<Option<Token![;]>>()?.is_none() && !input.is_empty() {
        return Err(error(
            input.span(),
            "expected `;` or `->` before this",
            "end each chain of edges with `;`",
        ));
    }
    Ok(Statement { head, links })
}

/// An `async` block in an argument may well await, so a statement that has one is left to rustc.
fn refuse_await(input: ParseStream) -> syn::Result<()> {
    let find = |word: &str| {
        let mut leaves = leaves(input.cursor().token_stream());
        leaves.find(|leaf| matches!(leaf, TokenTree::Ident(ident) if ident == word))
    };
    match find("await") {
        Some(word) if find("async").is_none() => Err(error(
            word.span(),
            "a route cannot await",
            "await in the node, return the result beside its update, and route on that: `node(result) -> ..`",
        )),
        _ => Ok(()),
    }
}

fn head(input: ParseStream) -> syn::Result<Head> {
    if input.peek(token::Bracket) {
        let members;
        let span = bracketed!(members in input).span.join();
        let members = members.parse_terminated(join_member, Token![,])?;
        return Ok(Head::Join(members.into_iter().collect(), span));
    }
    let mut each = Vec::new();
    loop {
        let name = node_name(input)?;
        each.push((name, in_parentheses(input, Pat::parse_single)?));
        if input.parse::<Option<Token![|]>>()?.is_none() {
            return Ok(Head::Each(each));
        }
    }
}

fn join_member(input: ParseStream) -> syn::Result<Ident> {
    let name = node_name(input)?;
    if input.peek(token::Paren) {
        let help = "write the value to the state, and read it from there";
        return Err(error(
            input.span(),
            "a join cannot bind what its nodes return",
            help,
        ));
    }
    Ok(name)
}

fn in_parentheses<T>(
    input: ParseStream,
    parse: fn(ParseStream) -> syn::Result<T>,
) -> syn::Result<Option<T>> {
    if !input.peek(token::Paren) {
        return Ok(None);
    }
    let inner;
    let span = parenthesized!(inner in input).span.join();
    if inner.is_empty() {
        return Err(error(
            span,
            "expected a value between the parentheses",
            "if there is none, remove them",
        ));
    }
    let value = parse(&inner)?;
    inner.parse::<Option<Token![,]>>()?;
    if !inner.is_empty() {
        return Err(error(
            span,
            "only one value can stand here",
            "use a tuple, as in `node((a, b))`",
        ));
    }
    Ok(Some(value))
}

fn link(input: ParseStream) -> syn::Result<Link> {
    if input.peek(Token![if]) {
        if_route(input)
    } else if input.peek(Token![match]) {
        match_route(input)
    } else if input.peek(Token![for]) {
        fan_out(input)
    } else if input.peek(token::Brace) {
        block(input)
    } else if input.peek(token::Bracket) {
        let targets;
        let span = bracketed!(targets in input).span.join();
        let targets = targets.parse_terminated(link, Token![,])?;
        if targets.is_empty() {
            return Err(error(
                span,
                "this fork has no branches",
                "to end the branch, write `END`",
            ));
        }
        Ok(Flow::Fork(targets.into_iter().collect(), span))
    } else {
        let name = node_name(input)?;
        Ok(Flow::Go(
            name,
            in_parentheses(input, |input| input.parse())?,
        ))
    }
}

fn block(input: ParseStream) -> syn::Result<Link> {
    let inner;
    braced!(inner in input);
    let target = link(&inner)?;
    if inner.is_empty() {
        Ok(target)
    } else if let Some(semicolon) = inner
        .parse::<Option<Token![;]>>()?
        .filter(|_| inner.is_empty())
    {
        let help = "remove it; one `;` after the last brace ends the whole statement";
        Err(error(semicolon.span, "an arm's target takes no `;`", help))
    } else {
        Err(one_target(&inner))
    }
}

fn one_target(input: ParseStream) -> syn::Error {
    let help = "go on from it in a statement of its own, or run several with `[a, b]`";
    error(input.span(), "an arm holds one target", help)
}

fn if_route(input: ParseStream) -> syn::Result<Link> {
    let mut branches = Vec::new();
    loop {
        let token: Token![if] = input.parse()?;
        let condition = input.call(Expr::parse_without_eager_brace)?;
        branches.push((condition, block(input)?));
        if input.parse::<Option<Token![else]>>()?.is_none() {
            let problem = "this route does not say where to go when the condition is false";
            return Err(error(
                token.span,
                problem,
                "add `else { END }`, or another target",
            ));
        }
        if !input.peek(Token![if]) {
            let otherwise = Box::new(block(input)?);
            return Ok(Flow::If {
                branches,
                otherwise,
            });
        }
    }
}

fn match_route(input: ParseStream) -> syn::Result<Link> {
    let token: Token![match] = input.parse()?;
    let subject = input.call(Expr::parse_without_eager_brace)?;
    let body;
    braced!(body in input);
    let mut arms = Vec::new();
    while !body.is_empty() {
        if body.peek(Token![#]) {
            let help =
                "an arm that is left out would void the checks; use a guard such as `if cfg!(..)`";
            return Err(error(body.span(), "an arm cannot have attributes", help));
        }
        let pattern = Pat::parse_multi_with_leading_vert(&body)?;
        let has_guard = body.parse::<Option<Token![if]>>()?.is_some();
        let guard = has_guard.then(|| body.parse()).transpose()?;
        body.parse::<Token![=>]>()?;
        let ends_in_brace =
            body.peek(token::Brace) || body.peek(Token![if]) || body.peek(Token![match]);
        let start = body.cursor();
        let flow = link(&body)?;
        let end = last_span(start, body.cursor());
        if body.peek(Token![->]) {
            return Err(one_target(&body));
        }
        if body.peek(Token![,]) || !(ends_in_brace || body.is_empty()) {
            body.parse::<Token![,]>()?;
        }
        arms.push(Arm {
            pattern,
            guard,
            flow,
            end,
        });
    }
    if arms.is_empty() {
        return Err(error(
            token.span,
            "this route has no arms",
            "add one, such as `_ => END`",
        ));
    }
    Ok(Flow::Match {
        token,
        subject,
        arms,
    })
}

fn last_span(mut at: Cursor, end: Cursor) -> Span {
    let mut last = at.span();
    while let Some((tree, rest)) = at.token_tree().filter(|_| at < end) {
        (last, at) = (tree.span(), rest);
    }
    last
}

fn fan_out(input: ParseStream) -> syn::Result<Link> {
    let form = "a fan-out is written `for item in list => node(item)`";
    let mut loops = Vec::new();
    while input.parse::<Option<Token![for]>>()?.is_some() {
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        input.parse::<Token![in]>()?;
        loops.push((pattern, input.call(Expr::parse_without_eager_brace)?));
        if input.parse::<Option<Token![=>]>>()?.is_none() {
            return Err(error(input.span(), "expected `=>`", form));
        }
    }
    let span = input.span();
    match link(input)? {
        Flow::Go(to, Some(argument)) if to != "END" => Ok(Flow::For {
            loops,
            to,
            argument,
        }),
        Flow::Go(to, None) if to != "END" => Err(error(
            to.span(),
            format!("each task of `{to}` needs an argument"),
            form,
        )),
        _ => Err(error(span, "a `for` must lead to one node", form)),
    }
}
