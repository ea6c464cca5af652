//! The function from a finished node to the edges that it takes.

use fixedbitset::FixedBitSet;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, Ident, spanned::Spanned};

use super::{Expansion, layout::source, local, scope::expose};
use crate::graph::{
    ast::Flow,
    model::{Rule, Source, Target},
};

const MAX_INLINED_EDGES: usize = 64;

impl Expansion<'_> {
    pub fn route(&self) -> TokenStream {
        let (state, deps) = (&self.state, &self.deps);
        let [from, returned, now, given, next] =
            ["from", "returned", "state", "deps", "next"].map(local);
        let mut rules: Vec<_> = self.model.rules.iter().collect();
        rules.sort_by_key(|rule| rule.from);
        let parameters = quote! {
            #returned: __rt::Option<__rt::Erased>, #now: &#state, #given: &#deps, #next: &mut __rt::Next<'_>
        };
        // Inlined into the step loop, a route's edges become constants. That is a sixth of a step.
        let inline = (self.model.edges.len() <= MAX_INLINED_EDGES)
            .then(|| quote!(#[cfg_attr(not(debug_assertions), inline)]));
        let arms = rules.chunk_by(|a, b| a.from == b.from).map(|rules| {
            let from = source(rules[0].from);
            let body: TokenStream = rules.iter().map(|rule| self.rule(rule)).collect();
            if rules
                .iter()
                .all(|rule| rule.binding.is_none() && matches!(rule.flow, Flow::Go(_, None)))
            {
                return quote!(#from => { #body });
            }
            // A function of its own keeps rustc's work linear in the number of routes.
            quote! {
                #from => {
                    #inline
                    fn __route(#parameters) { #body }
                    __route(#returned, #now, #given, #next)
                }
            }
        });
        quote! {
            #inline
            fn route(#from: __rt::Source, #parameters) {
                #[allow(unreachable_patterns)]
                match #from { #(#arms)* _ => {} }
            }
        }
    }

    fn rule(&self, rule: &Rule) -> TokenStream {
        let mut passed_to = FixedBitSet::with_capacity(self.model.nodes.len());
        let code = self.flow(&rule.flow, &mut passed_to);
        let binding = match (&rule.binding, rule.from) {
            (Some(pattern), Source::Node(node)) => {
                let (returned, value) = (local("returned"), local("value"));
                let Some(signature) = self.signature(&self.model.nodes[node]) else {
                    return TokenStream::new();
                };
                quote! {
                    let __rt::Some(#value) = #signature.returned(#returned) else { return };
                    let #pattern = #value;
                }
            }
            _ => TokenStream::new(),
        };
        // These come first, since the user's bindings may shadow a node's function.
        let signatures = passed_to.ones().map(|node| {
            let (name, signature) = (
                local(&format!("node_{node}")),
                self.signature(&self.model.nodes[node]),
            );
            quote!(let #name = #signature;)
        });
        let state = expose("state", &local("state"), &code);
        let deps = expose("deps", &local("deps"), &code);
        quote!({ #(#signatures)* #state #deps #binding #code })
    }

    fn flow(&self, flow: &Flow<usize>, passed_to: &mut FixedBitSet) -> TokenStream {
        let next = local("next");
        match flow {
            Flow::Go(edge, None) => quote!(#next.go(#edge);),
            Flow::Go(edge, Some(value)) => {
                let value = self.pack(*edge, value, passed_to);
                quote!(#next.pass(#edge, #value);)
            }
            Flow::Fork(branches, _) => branches
                .iter()
                .map(|branch| self.flow(branch, passed_to))
                .collect(),
            Flow::If {
                branches,
                otherwise,
            } => {
                let otherwise = self.flow(otherwise, passed_to);
                let conditions = branches.iter().map(|(condition, _)| condition);
                let branches = branches.iter().map(|(_, flow)| self.flow(flow, passed_to));
                quote!(#(if #conditions { #branches } else)* { #otherwise })
            }
            Flow::Match {
                token,
                subject,
                arms,
            } => {
                let arms = arms.iter().map(|arm| {
                    let (pattern, guard) = (&arm.pattern, arm.guard.iter());
                    let flow = self.flow(&arm.flow, passed_to);
                    // rustc suggests a missing arm after the last one's body, which must be the user's.
                    quote_spanned!(arm.end=> #pattern #(if #guard)* => { #flow })
                });
                quote_spanned!(token.span=> #token #subject { #(#arms)* })
            }
            Flow::For {
                loops,
                to,
                argument,
            } => {
                let items = local("items");
                let each = match self.receiver(*to, passed_to) {
                    Some(node) => {
                        quote_spanned!(argument.span()=> #node.item(&mut #items, #argument);)
                    }
                    None => quote!(#items.push(#argument);),
                };
                let each = (loops.iter().rev()).fold(
                    each,
                    |body, (item, list)| quote!(for #item in #list { #body }),
                );
                quote!(let mut #items = __rt::Vec::new(); #each #next.fan_out(#to, #items);)
            }
        }
    }

    /// The variable that holds the signature of the edge's target, if that is a node.
    fn receiver(&self, edge: usize, passed_to: &mut FixedBitSet) -> Option<Ident> {
        let Target::Node(node) = self.model.edges[edge].to else {
            return None;
        };
        (!self.model.nodes[node].is_unknown()).then(|| {
            passed_to.insert(node);
            local(&format!("node_{node}"))
        })
    }

    /// Checks the value against what the edge's target takes, and erases its type.
    fn pack(&self, edge: usize, value: &Expr, passed_to: &mut FixedBitSet) -> TokenStream {
        if let Some(node) = self.receiver(edge, passed_to) {
            return quote_spanned!(value.span()=> #node.argument(#value));
        }
        match (self.model.edges[edge].to, &self.model.header.exit) {
            (Target::End, Some(exit)) => quote_spanned!(value.span()=> __rt::exit::<#exit>(#value)),
            // The edge has been refused, so its value need not be one that can be passed.
            _ => quote!({ let _ = &(#value); __rt::exit(()) }),
        }
    }
}
