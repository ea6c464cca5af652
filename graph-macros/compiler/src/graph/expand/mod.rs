//! Writes the graph's type and its machine. What is the same for every graph stays in the runtime.

mod calls;
mod conflicts;
mod layout;
mod nodes;
mod promises;
mod routes;
mod scope;
mod storage;
mod stubs;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Ident, Type};

use super::{ast::Header, check::Analysis, model::Model};

/// What all parts of the expansion need.
struct Expansion<'a> {
    model: &'a Model,
    state: TokenStream,
    deps: TokenStream,
}

/// A name that the user's code cannot see or shadow, and that rustc does not suggest to them.
fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// The state and the deps, named as if the user had written them at `span`.
fn types_at(span: Span) -> (TokenStream, TokenStream) {
    (
        quote_spanned!(span=> __State),
        quote_spanned!(span=> __Deps),
    )
}

pub fn graph(runtime: &TokenStream, model: &Model, analysis: &Analysis) -> TokenStream {
    let Header {
        attrs,
        vis,
        name,
        state,
        ..
    } = &model.header;
    let deps = quote!(__Deps);
    // `Machine::Deps` cannot wait on the check, since the deps may hold this very graph.
    let unchecked_deps = (model.header.deps.as_ref()).map_or(quote!(()), |deps| quote!(#deps));
    let define_deps = match &model.header.deps {
        None => quote!(
            type __Deps = ();
        ),
        Some(given) => quote! {
            #[cfg(not(doc))]
            type __Deps = <#given as __rt::Checked<{ __rt::is_deps::<#given>() }>>::Itself;
            #[cfg(doc)]
            type __Deps = #given;
        },
    };
    let expansion = Expansion {
        model,
        state: quote!(__State),
        deps: deps.clone(),
    };
    let output = match &model.header.exit {
        Some(exit) => quote!((__State, #exit)),
        None => quote!(__State),
    };
    let mermaid = model.diagram().to_string();
    let node_ids = model
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| !node.is_unknown());
    let node_ids = node_ids.map(|(index, node)| {
        let (ident, doc) = (&node.ident, format!("The node `{}`.", node.name));
        quote! {
            #[doc = #doc]
            pub const #ident: __rt::NodeId = __rt::node_id(&__LAYOUT, #index);
        }
    });
    let (layout, (makers, call), policy) =
        (expansion.layout(), expansion.calls(), expansion.policy());
    let (route, codecs, durable) = (expansion.route(), expansion.codecs(), expansion.durable());
    let (writes, conflicts) = (expansion.writes(), expansion.conflicts(analysis));
    let promises = expansion.promises(analysis);

    let (engine, given) = (quote!(__rt::Arc<dyn __rt::Engine<__State>>), local("deps"));
    let is_unit = |deps: &Type| matches!(deps, Type::Tuple(tuple) if tuple.elems.is_empty());
    let readiness = if model.header.deps.as_ref().is_none_or(is_unit) {
        quote! {
            impl __rt::Graph for #name {
                fn __engine(&self) -> #engine {
                    __rt::engine::<Self>(__rt::no_deps())
                }
            }

            impl<__Outer> __rt::Inherit<__Outer> for #name {
                fn engine(&self, _: &__rt::Arc<__Outer>) -> #engine {
                    __rt::Graph::__engine(self)
                }
            }
        }
    } else {
        quote! {
            impl __rt::NeedsDeps for #name {}

            impl<__Outer> __rt::Inherit<__Outer> for #name where __Outer: __rt::SameDeps<#deps> {
                fn engine(&self, #given: &__rt::Arc<__Outer>) -> #engine {
                    __rt::engine::<Self>(__rt::SameDeps::share(#given))
                }
            }
        }
    };
    let node_types = expansion.node_types();
    let declaration = quote_spanned! {name.span()=> #vis struct #name;};

    quote! {
        #(#attrs)*
        #[derive(Clone, Copy, Debug)]
        #declaration

        #[allow(non_upper_case_globals, private_interfaces, private_bounds, impl_trait_redundant_captures)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        const _: () = {
            use #runtime::__private as __rt;

            // If it is no state, this is an error type, about which rustc then says nothing more.
            #[cfg(not(doc))]
            type __State = <#state as __rt::Checked<{ __rt::is_state::<#state>() }>>::Itself;
            #[cfg(doc)]
            type __State = #state;
            #define_deps

            static __LAYOUT: __rt::Layout = #layout;

            #[allow(dead_code)]
            impl #name {
                /// The graph as a Mermaid flowchart, with subgraphs folded.
                pub const MERMAID: &'static __rt::str = #mermaid;

                #(#node_ids)*

                /// Gives the graph its deps, which makes it ready to run.
                pub fn with(self, #given: #deps) -> __rt::WithDeps<Self> {
                    __rt::with_deps(#given)
                }
            }

            impl __rt::Workflow for #name {
                type State = __State;
                type Output = #output;

                const __WRITES: __rt::WriteSet = #writes;
                const __LAYOUT: __rt::Option<&'static __rt::Layout> = __rt::Some(&__LAYOUT);

                fn topology(&self) -> __rt::Topology {
                    __rt::topology(&__LAYOUT)
                }
            }

            impl __rt::Machine for #name {
                type Deps = #unchecked_deps;

                const LAYOUT: &'static __rt::Layout = &__LAYOUT;

                #call
                #route
                #policy
                #codecs
            }

            #makers
            #readiness
            #durable
            #conflicts
            #node_types
            #promises
        };
    }
}
