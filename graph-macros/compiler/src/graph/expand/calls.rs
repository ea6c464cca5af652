//! Calls to nodes, and to their fallbacks, which are numbered after them.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Ident, spanned::Spanned};

use super::{Expansion, local, nodes::Mention, types_at};
use crate::graph::model::Target;

/// With more, a function's time in rustc and its frame in a debug build both grow too large.
const CALLS_PER_FUNCTION: usize = 8;

/// The function that makes the callee with this number.
pub fn maker(callee: usize) -> Ident {
    format_ident!("__callee_{callee}")
}

impl Expansion<'_> {
    /// The makers, and the machine's `call`.
    pub fn calls(&self) -> (TokenStream, TokenStream) {
        let (state, deps, model) = (&self.state, &self.deps, self.model);
        let (callee, call) = (local("callee"), local("call"));
        let mut first_edge = vec![None; model.nodes.len()];
        for edge in model.edges.iter().rev() {
            if let Target::Node(node) = edge.to {
                first_edge[node] = Some(edge.span);
            }
        }

        let nodes = model.nodes.iter().enumerate().filter_map(|(index, node)| {
            let argument = match first_edge[index] {
                Some(span) if !node.takes_argument => quote_spanned!(span=> __rt::nothing),
                _ => quote!(__rt::passed),
            };
            let maker = self.define_maker(index, &Self::value(node)?, node.ident.span(), argument);
            Some((maker, index, node))
        });
        let fallbacks = model.nodes.iter().enumerate().filter_map(|(index, node)| {
            let (fallback, index) = (
                node.options.on_error.as_ref()?,
                model.fallback_number(index),
            );
            let argument = quote_spanned!(fallback.span()=> __rt::failure);
            let maker = self.define_maker(index, fallback, fallback.span(), argument);
            Some((maker, index, node))
        });
        let (makers, mut calls): (TokenStream, Vec<_>) = (nodes.chain(fallbacks))
            .map(|(definition, index, node)| {
                let (maker, keep) = (maker(index), node.binds_returned);
                (definition, (index, quote!(__rt::run(#maker, #keep, #call))))
            })
            .unzip();

        let signature = quote! {
            (#callee: __rt::usize, #call: __rt::Call<'_, #state, #deps>)
                -> impl __rt::Future<Output = __rt::Result<(), __rt::BoxError>> + __rt::Send
        };
        while calls.len() > CALLS_PER_FUNCTION {
            let groups = calls.chunks(CALLS_PER_FUNCTION).map(|group| {
                let body = choose(&callee, group);
                let call = quote!({
                    #[cfg_attr(not(debug_assertions), inline)]
                    fn __group #signature { #body }
                    __group(#callee, #call)
                });
                (group[0].0, call)
            });
            calls = groups.collect();
        }
        let body = choose(&callee, &calls);
        let call = quote! {
            #[cfg_attr(not(debug_assertions), inline)]
            #[allow(unused_variables)]
            fn call #signature { #body }
        };
        (makers, call)
    }

    fn define_maker(
        &self,
        callee: usize,
        value: &Expr,
        span: Span,
        argument: TokenStream,
    ) -> TokenStream {
        let (state, deps) = types_at(span);
        let (name, given) = (maker(callee), local("deps"));
        let body = self.bound(
            value,
            span,
            Mention::ToCall,
            |bound| quote_spanned!(span=> __rt::callee(#bound, #argument)),
        );
        quote_spanned! {span=>
            #[cfg_attr(not(debug_assertions), inline)]
            fn #name<'__deps>(#given: &'__deps #deps) -> impl __rt::Callee<#state, #deps> + use<'__deps> {
                #body
            }
        }
    }
}

/// The future of the call numbered `callee`, by halving `calls`. A `match` would need an `.await` in
/// each arm, which is much of what a large graph costs to check.
fn choose(callee: &Ident, calls: &[(usize, TokenStream)]) -> TokenStream {
    match calls {
        [] => quote!(__rt::no_such_node()),
        [(_, only)] => only.clone(),
        _ => {
            let (left, right) = calls.split_at(calls.len() / 2);
            let (middle, left, right) = (right[0].0, choose(callee, left), choose(callee, right));
            quote! {
                if #callee < #middle {
                    __rt::Either::Left { work: #left }
                } else {
                    __rt::Either::Right { work: #right }
                }
            }
        }
    }
}
