//! Lets a test learn each node's types. All of it is dropped unless graph-testing is in the build.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::{Expansion, calls::maker, local, nodes::Mention, types_at};

impl Expansion<'_> {
    /// A function for each node, under the node's name. `graph_runtime`'s `testing.rs` explains them.
    pub fn node_types(&self) -> TokenStream {
        let (name, given) = (&self.model.header.name, local("deps"));
        let functions = self.model.nodes.iter().enumerate().filter_map(|(index, node)| {
            let (ident, span) = (&node.ident, node.ident.span());
            let (state, deps) = types_at(span);
            // A generic node learns its types from being bound.
            let body = self.bound(&Self::value(node)?, span, Mention::ToCall, |bound| {
                quote_spanned!(span=> let __type = __rt::testing::type_of(&__node); #bound; __type)
            });
            let maker = maker(index);
            Some(quote! {
                pub fn #ident<__Query>(self, _: __rt::PhantomData<__Query>) -> impl __rt::Sized + use<__Query>
                where
                    __Query: __rt::testing::StubWrites,
                {
                    const { __rt::testing::check_writes::<__Query>(__rt::writes(&#maker)) };
                    __rt::testing::hide::<__Query, #state, #deps, _>(|#given| #body)
                }
            })
        });
        quote! {
            __rt::if_testing! {
                #[doc(hidden)]
                #[derive(Debug)]
                pub struct __Nodes;

                #[allow(dead_code, non_snake_case, unused_variables, missing_docs)]
                impl __Nodes { #(#functions)* }

                #[allow(dead_code)]
                impl #name {
                    #[doc(hidden)]
                    pub const __NODES: __Nodes = __Nodes;
                }
            }
        }
    }
}
