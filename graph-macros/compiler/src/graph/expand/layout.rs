//! The graph's static description.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Expr, ExprLit, Lit, Meta};

use super::Expansion;
use crate::{
    graph::model::{EdgeKind, Node, Origin, Source, Target},
    tokens::name,
};

impl Expansion<'_> {
    pub fn layout(&self) -> TokenStream {
        let model = self.model;
        let nodes = model
            .nodes
            .iter()
            .zip(model.joins_of())
            .map(|(node, joins)| self.node_layout(node, &joins));
        let joins = model.joins.iter().map(|join| &join.members);
        let joins = joins.map(|members| quote!(&[#(#members),*]));
        let edges = model.edges.iter().map(|edge| {
            let (from, label) = (source(edge.from), &edge.label);
            let to = match edge.to {
                Target::Node(node) => quote!(__rt::Target::Node(#node)),
                Target::End => quote!(__rt::Target::End),
            };
            let EdgeKind { conditional, fork, fan_out } = edge.kind;
            quote! {
                __rt::EdgeLayout {
                    from: #from,
                    to: #to,
                    kind: __rt::EdgeKind { conditional: #conditional, fork: #fork, fan_out: #fan_out },
                    label: #label,
                }
            }
        });
        let header = &model.header;
        let (name, doc, typed_exit) = (
            name(&header.name),
            doc(&header.attrs),
            header.exit.is_some(),
        );
        quote! {
            __rt::Layout {
                itself: || &__LAYOUT,
                name: #name,
                doc: #doc,
                nodes: &[#(#nodes),*],
                joins: &[#(#joins),*],
                edges: &[#(#edges),*],
                typed_exit: #typed_exit,
            }
        }
    }

    fn node_layout(&self, node: &Node, joins: &[usize]) -> TokenStream {
        let Node {
            name,
            options,
            takes_argument,
            fanned_out,
            binds_returned,
            ..
        } = node;
        let (doc, deferred) = (doc(&options.docs), options.defer);
        let aliases = options.aliases.iter().map(crate::tokens::name);
        let has_policy =
            options.retry.is_some() || options.timeout.is_some() || options.on_error.is_some();
        let child = match self.signature(node).filter(|_| may_be_a_graph(node)) {
            Some(signature) => quote!(|| #signature.child),
            None => quote!(__rt::no_child),
        };
        quote! {
            __rt::NodeLayout {
                name: #name,
                doc: #doc,
                aliases: &[#(#aliases),*],
                deferred: #deferred,
                fanned_out: #fanned_out,
                takes_argument: #takes_argument,
                binds_returned: #binds_returned,
                has_policy: #has_policy,
                joins: &[#(#joins),*],
                child: #child,
            }
        }
    }
}

/// A closure, or a node declared by a lower-case name alone, is a function, and asking rustc would cost time.
pub fn may_be_a_graph(node: &Node) -> bool {
    match &node.origin {
        Origin::Value(value) => !matches!(**value, Expr::Closure(_)),
        Origin::Named | Origin::Unknown { .. } => node.name.starts_with(char::is_uppercase),
    }
}

pub fn source(source: Source) -> TokenStream {
    match source {
        Source::Start => quote!(__rt::Source::Start),
        Source::Node(node) => quote!(__rt::Source::Node(#node)),
        Source::Join(join) => quote!(__rt::Source::Join(#join)),
    }
}

fn doc(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit {
                lit: Lit::Str(line),
                ..
            }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}
