//! From tokens to the [`ast`](super::ast). A bad statement is dropped, and the rest are still read.

mod attributes;
mod edges;
mod promises;

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Ident, Token, braced,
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
        (_, first) => {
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

fn declarations(
    input: ParseStream,
    nodes: &mut Vec<Declaration>,
    errors: &mut Errors,
) -> syn::Result<()> {
    while !input.is_empty() {
        let options = attributes::of_node(input.call(Attribute::parse_outer)?, errors);
        let name = node_name(input)?;
        if input.peek(Token![::]) || input.peek(Token![.]) || input.peek(token::Paren) {
            let help = "name the node, as in `name = this::expression`";
            return Err(error(name.span(), "a node needs a plain name", help));
        }
        let has_value = input.parse::<Option<Token![=]>>()?.is_some();
        let value = has_value.then(|| input.parse()).transpose()?;
        nodes.push(Declaration {
            name,
            value,
            options,
        });
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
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
            Err(_) => syn::Error::new(plain.span(), "expected the name of a node"),
        })
}
