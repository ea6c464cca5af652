//! The write-conflict check. The compiler knows which nodes can share a step, and only rustc knows
//! what they write, so the two meet in consts.

use fixedbitset::FixedBitSet;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

use super::{Expansion, calls::maker, promises::refuse_if};
use crate::{
    graph::{
        ast::Lint,
        check::Analysis,
        model::{Node, Origin},
    },
    tokens::{mentions, pretty},
};

impl Expansion<'_> {
    /// All that the node numbered `index` may write, if `own`, and all that its fallback may.
    pub fn writes_of(&self, index: usize, own: bool) -> TokenStream {
        let node = &self.model.nodes[index];
        let own = (own && !node.is_unknown()).then_some(index);
        let fallback = node
            .options
            .on_error
            .as_ref()
            .map(|_| self.model.fallback_number(index));
        let (state, deps) = (&self.state, &self.deps);
        let sets = own.into_iter().chain(fallback).map(maker);
        sets.map(|maker| quote!(__rt::writes::<#state, #deps, _>(&#maker)))
            .reduce(|own, fallback| quote!(#own.or_else(#fallback)))
            .unwrap_or(quote!(__rt::WriteSet::NONE))
    }

    /// All that the graph may write.
    pub fn writes(&self) -> TokenStream {
        // A node that is this graph again adds nothing, and the const could not refer to itself.
        let recurses = |node: &Node| match &node.origin {
            Origin::Value(value) => {
                let is_mapped = matches!(&**value, Expr::MethodCall(call) if call.method == "map");
                let is_closure = matches!(**value, Expr::Closure(_));
                !is_mapped && !is_closure && mentions(value, &self.model.header.name)
            }
            Origin::Named | Origin::Unknown { .. } => node.ident == self.model.header.name,
        };
        let nodes = self.model.nodes.iter().enumerate();
        let sets = nodes.map(|(index, node)| self.writes_of(index, !recurses(node)));
        quote!(__rt::WriteSet::union(&[#(#sets),*]))
    }

    pub fn conflicts(&self, analysis: &Analysis) -> TokenStream {
        let (model, state) = (self.model, &self.state);
        let mut checked = FixedBitSet::with_capacity(analysis.together.len());
        for node in
            (0..analysis.together.len()).filter(|&node| !model.allows(Lint::WriteConflict, [node]))
        {
            checked.insert(node);
        }
        let rivals = analysis
            .together
            .iter()
            .enumerate()
            .map(|(node, together)| {
                let mut rivals = checked.clone();
                rivals.intersect_with(together);
                if checked.contains(node) {
                    ranges(&rivals)
                } else {
                    Vec::new()
                }
            });
        let rivals: Vec<_> = rivals.collect();
        if rivals.iter().all(Vec::is_empty) {
            return TokenStream::new();
        }

        let writers = rivals.iter().enumerate().map(|(index, rivals)| {
            let name = &model.nodes[index].name;
            let writes = if rivals.is_empty() {
                quote!(__rt::WriteSet::NONE)
            } else {
                self.writes_of(index, true)
            };
            quote!((#name, #writes))
        });
        let checks = model
            .nodes
            .iter()
            .zip(&rivals)
            .enumerate()
            .filter(|(_, (_, rivals))| !rivals.is_empty());
        let checks = checks.map(|(index, (node, rivals))| {
            let rivals = rivals.iter().map(|(first, last)| quote!((#first, #last)));
            let clash = quote!(__WRITERS.clash(#index, &[#(#rivals),*]));
            refuse_if(&clash, node.ident.span(), node.ident.span())
        });
        let (state_name, approximate) = (pretty(&model.header.state), analysis.approximate);
        quote! {
            const __WRITERS: __rt::Writers = __rt::Writers {
                state: #state_name,
                fields: <#state as __rt::State>::__FIELDS,
                nodes: &[#(#writers),*],
                approximate: #approximate,
            };
            #(#checks)*
        }
    }
}

/// The members of `set`, as inclusive ranges.
fn ranges(set: &FixedBitSet) -> Vec<(usize, usize)> {
    let members = Vec::from_iter(set.ones());
    let runs = members.chunk_by(|a, b| a + 1 == *b);
    runs.map(|run| (run[0], run[run.len() - 1])).collect()
}
