//! From tokens to the [`ast`](super::ast). A bad statement is dropped, and the rest are still read.

mod attributes;
mod closures;
mod edges;
mod promises;

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Ident, Lifetime, Token, Type, braced,
    ext::IdentExt,
    parse::{ParseStream, Parser},
    token,
};

use super::ast::{Declaration, Graph, Header};
use crate::{
    errors::{Errors, error},
    tokens::sized,
};

pub fn graph(input: TokenStream, errors: &mut Errors) -> Option<Graph> {
    errors.keep(crate::depth::check(&input))?;
    let outline = (|input: ParseStream| outline(input, errors)).parse2(input);
    let (header, body) = errors.keep(outline)?;
    let mut graph = Graph {
        header,
        nodes: Vec::new(),
        statements: Vec::new(),
        nodes_missing: false,
        edges_missing: false,
    };

    let mut body = body.into_iter().peekable();
    let keyword = body.next_if(|token| matches!(token, TokenTree::Ident(word) if word == "nodes"));
    match (keyword, body.peek()) {
        (Some(_), Some(TokenTree::Group(list))) => {
            let parse = |input: ParseStream| declarations(input, &mut graph.nodes, errors);
            let parsed = parse.parse2(list.stream());
            graph.nodes_missing = errors.keep(parsed).is_none();
            body.next();
            body.next_if(is_semicolon);
        }
        (Some(keyword), _) => {
            let help = "write them in braces, with no `:` or `=`, as in `nodes { first, second }`";
            errors.at(keyword.span(), "expected `{` after `nodes`", help);
            (graph.nodes_missing, graph.edges_missing) = (true, true);
            return Some(graph);
        }
        (None, first) => {
            let span = first.map_or(graph.header.name.span(), TokenTree::span);
            errors.at(
                span,
                "a graph begins with its nodes",
                "list them first: `nodes { first, second }`",
            );
            (graph.nodes_missing, graph.edges_missing) = (true, true);
            return Some(graph);
        }
    }

    let body: Vec<_> = body.collect();
    for statement in body.split_inclusive(is_semicolon) {
        let parsed = edges::statement.parse2(statement.iter().cloned().collect());
        match errors.keep(parsed) {
            Some(statement) => graph.statements.push(statement),
            None => graph.edges_missing = true,
        }
    }
    Some(graph)
}

fn is_semicolon(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ';')
}

fn outline(input: ParseStream, errors: &mut Errors) -> syn::Result<(Header, TokenStream)> {
    let (attrs, allows) = attributes::of_graph(input.call(Attribute::parse_outer)?, errors);
    let vis = input.parse()?;
    if let Some(keyword) = input.parse::<Option<Token![struct]>>()? {
        errors.at(
            keyword.span,
            "a graph begins with its name",
            "remove `struct`",
        );
    }
    let form = "a graph begins `Name<State> {` or `Name<State, Deps> {`";
    let name: Ident =
        (input.parse()).map_err(|e| error(e.span(), "expected the graph's name", form))?;
    if input.parse::<Option<Token![<]>>()?.is_none() {
        return Err(error(
            name.span(),
            format!("`{name}` does not say what its state is"),
            form,
        ));
    }
    let state = sized(input.parse()?)?;
    let has_deps = input.parse::<Option<Token![,]>>()?.is_some() && !input.peek(Token![>]);
    let deps = has_deps.then(|| sized(input.parse()?)).transpose()?;
    let deps = deps.map(|deps| lasting(deps, errors));
    input.parse::<Option<Token![,]>>()?;
    input.parse::<Token![>]>()?;
    let has_exit = input.parse::<Option<Token![->]>>()?.is_some();
    let exit = has_exit.then(|| sized(input.parse()?)).transpose()?;
    let body;
    braced!(body in input);
    let body = body.parse()?;
    input.parse::<Option<Token![;]>>()?;
    if !input.is_empty() {
        errors.at(
            input.span(),
            "unexpected tokens after the graph",
            "give each graph a `graph!` of its own",
        );
        input.parse::<TokenStream>()?;
    }
    let header = Header {
        attrs,
        allows,
        vis,
        name,
        state,
        deps,
        exit,
    };
    Ok((header, body))
}

/// Reports deps that borrow, and goes on as if they borrowed for ever.
fn lasting(mut deps: Type, errors: &mut Errors) -> Type {
    if let Type::Reference(reference) = &mut deps
        && reference.lifetime.is_none()
    {
        let help = "name an owned type or an `Arc`; nodes borrow it with `ctx.deps()`";
        let problem = "a graph's deps cannot borrow, since tasks outlive their caller";
        errors.at(reference.and_token.span, problem, help);
        reference.lifetime = Some(Lifetime::new("'static", reference.and_token.span));
    }
    deps
}

fn declarations(
    input: ParseStream,
    nodes: &mut Vec<Declaration>,
    errors: &mut Errors,
) -> syn::Result<()> {
    while !input.is_empty() {
        let options = attributes::of_node(input.call(Attribute::parse_outer)?, errors);
        let name = node_name(input)?;
        if input.peek(Token![->]) {
            let help = "edges come after the closing brace of `nodes { .. }`";
            return Err(error(
                input.span(),
                "an edge cannot stand among the nodes",
                help,
            ));
        }
        if input.peek(Token![::]) || input.peek(Token![.]) || input.peek(token::Paren) {
            let help = "name the node, as in `name = this::expression`";
            return Err(error(name.span(), "a node needs a plain name", help));
        }
        if input.peek(Token![:]) || input.peek(Token![=>]) {
            let help = format!("give a node its function with `=`, as in `{name} = function`");
            return Err(error(input.span(), "expected `=` or `,`", help));
        }
        let has_value = input.parse::<Option<Token![=]>>()?.is_some();
        let value = has_value.then(|| input.parse()).transpose()?;
        let value = value.map(|value| closures::complete(value, closures::Role::Node, errors));
        nodes.push(Declaration {
            name,
            value,
            options,
        });
        if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
            let help = "put commas between the nodes, as in `nodes { first, second }`";
            return Err(error(input.span(), "expected `,` after a node", help));
        }
    }
    Ok(())
}

fn node_name(input: ParseStream) -> syn::Result<Ident> {
    input
        .parse()
        .map_err(|plain| match input.call(Ident::parse_any) {
            Ok(word) => {
                let problem = format!("`{word}` is a keyword, so it cannot name a node");
                error(
                    word.span(),
                    problem,
                    format!("choose another name, or write `r#{word}`"),
                )
            }
            Err(_) if input.peek(syn::LitStr) => error(
                plain.span(),
                "a node is named by an identifier, not by a string",
                "remove the quotes",
            ),
            Err(_) if input.peek(Token![#]) => error(
                plain.span(),
                "an edge cannot have attributes",
                "move the attribute onto its node, in `nodes { .. }`",
            ),
            Err(_) => syn::Error::new(plain.span(), "expected the name of a node"),
        })
}
