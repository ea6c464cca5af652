//! How the graph's values are stored, and whether they can be.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{Expansion, layout::may_be_a_graph, local};

impl Expansion<'_> {
    /// Each argument and bound value: its role, a probe of its type, and words for it.
    fn data(&self) -> Vec<(TokenStream, TokenStream, String)> {
        let mut data = Vec::new();
        for (index, node) in self.model.nodes.iter().enumerate() {
            let (name, signature) = (&node.name, || self.signature(node));
            if let Some(signature) = node.takes_argument.then(signature).flatten() {
                let words = format!("the argument of `{name}`");
                data.push((
                    quote!(Argument(#index)),
                    quote!(#signature.probe_argument()),
                    words,
                ));
            }
            if let Some(signature) = node.binds_returned.then(signature).flatten() {
                let words = format!("the value that `{name}` returns");
                data.push((
                    quote!(Returned(#index)),
                    quote!(#signature.probe_returned()),
                    words,
                ));
            }
        }
        if let Some(exit) = &self.model.header.exit {
            data.push((
                quote!(Exit),
                quote!(__rt::Probe::<#exit>::NEW),
                "the graph's exit".to_owned(),
            ));
        }
        data
    }

    pub fn codecs(&self) -> TokenStream {
        let (state, role, probe) = (&self.state, local("role"), local("probe"));
        let data = self.data();
        let storable = (0..data.len()).map(storable);
        let arms = data.into_iter().map(|(role, of_type, _)| {
            quote! {
                __rt::Role::#role => {
                    let #probe = #of_type;
                    __rt::ErasedCodec { encode: #probe.encoder(), decode: #probe.decoder() }
                }
            }
        });
        quote! {
            fn codecs() -> __rt::Codecs<#state> {
                #[allow(unused_imports)]
                use __rt::Otherwise as _;
                __rt::Codecs {
                    state: __rt::Probe::<#state>::NEW.state_codec(),
                    stores_data: true #(&& #storable)*,
                    data: |#role| match #role { #(#arms)* _ => __rt::ErasedCodec::NONE },
                }
            }
        }
    }

    /// The impl of `Durable`. Its bounds are under `for<'_>`, so they are checked where a store is
    /// attached. Each has a trait of its own, to say which value is at fault.
    pub fn durable(&self) -> TokenStream {
        let serde = "derive `Serialize` and `Deserialize` for its type";
        let data = self
            .data()
            .into_iter()
            .map(|(_, probe, words)| (quote!(#probe.has_serde()), words, serde));
        let subgraphs = self.model.nodes.iter().filter(|node| may_be_a_graph(node));
        let subgraphs = subgraphs.filter_map(|node| {
            let signature = self.signature(node)?;
            let note = "it must be `Default`, and each field must be `Serialize` and `Deserialize`";
            let words = format!("the state of the subgraph `{}`", node.name);
            Some((quote!(#signature.probe_inner().is_stored()), words, note))
        });
        let (items, bounds): (Vec<_>, Vec<_>) = (data.chain(subgraphs).enumerate())
            .map(|(index, (question, words, note))| {
                let (answer, requirement) = (storable(index), format_ident!("Storable{index}"));
                let message = format!("{words} cannot be stored");
                let items = quote! {
                    const #answer: __rt::bool = __rt::answer(&|| {
                        #[allow(unused_imports)]
                        use __rt::Otherwise as _;
                        #question
                    });

                    #[doc(hidden)]
                    #[diagnostic::on_unimplemented(message = #message, label = "a thread needs it stored", note = #note)]
                    pub trait #requirement {}

                    #[diagnostic::do_not_recommend]
                    impl #requirement for __rt::Is<true> {}
                };
                (items, quote!(for<'__later> __rt::Is<#answer>: #requirement,))
            })
            .unzip();
        let (name, state) = (&self.model.header.name, &self.state);
        quote! {
            #(#items)*
            impl __rt::Durable for #name where for<'__later> #state: __rt::Stored, #(#bounds)* {}
        }
    }
}

/// The const that says whether a value can be stored.
fn storable(index: usize) -> Ident {
    format_ident!("__STORABLE_{index}")
}
