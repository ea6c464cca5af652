use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, ItemFn};

use crate::parse::{Parameter, Tool};

/// A type with the function's name, which has a namespace of its own, and `tool` on it.
pub fn tool(tool: &Tool, function: &ItemFn) -> TokenStream {
    let Tool {
        krate,
        docs,
        parameters,
    } = tool;
    let (vis, function_name) = (&function.vis, &function.sig.ident);
    let tool_name = function_name.unraw().to_string();
    let local = |name| Ident::new(name, Span::mixed_site());
    let (ctx, arguments, value) = (local("__ctx"), local("__arguments"), local("__value"));
    let update = local("__update");

    let private = quote!(#krate::__private);
    let (mut fields, mut given, mut given_types, mut passed) = (vec![], vec![], vec![], vec![]);
    for parameter in parameters {
        passed.push(match parameter {
            Parameter::Argument {
                name,
                ty,
                attrs,
                borrowed,
            } => {
                // A type that fails the check becomes an error type, about which the derives then say
                // nothing. Other attributes than docs may replace what the type must implement.
                let ty = if attrs.iter().all(|attr| attr.path().is_ident("doc")) {
                    quote!(<#ty as #private::Checked<{ #krate::Tool::__takes::<#ty>() }>>::Itself)
                } else {
                    quote!(#ty)
                };
                fields.push(quote!(#(#attrs)* #name: #ty));
                let borrow = borrowed.then(|| quote!(&));
                quote!(#borrow #arguments.#name)
            }
            Parameter::Given { name, ty } => {
                // Renamed, since a parameter may have the name of its function.
                let name = format_ident!("with_{}", name.unraw());
                given.push(name.clone());
                given_types.push(ty);
                quote!(&*#name)
            }
            Parameter::Context => quote!(#ctx),
        });
    }

    let serde = quote!(#private::serde).to_string();
    let schemars = quote!(#krate::schemars).to_string();
    let output = {
        let value = Ident::new(
            "__value",
            value.span().located_at(function.sig.output.span()),
        );
        quote!(#krate::Tool::__returns(#value))
    };
    let about = format!("The function `{tool_name}`, as a tool.");
    quote! {
        #[doc = #about]
        #[allow(non_camel_case_types)]
        #vis enum #function_name {}

        impl #function_name {
            #[doc = #about]
            #[must_use]
            #vis fn tool(
                #(#given: impl ::core::convert::Into<::std::sync::Arc<#given_types>>),*
            ) -> #krate::Tool {
                #[derive(#private::serde::Deserialize, #krate::schemars::JsonSchema)]
                #[serde(crate = #serde, deny_unknown_fields)]
                #[schemars(crate = #schemars)]
                struct __Arguments { #(#fields),* }

                #(let #given: ::std::sync::Arc<#given_types> = #given.into();)*
                let __spec = #private::spec::<__Arguments>(#tool_name, &[#(#docs),*]);
                #krate::Tool::new(__spec, move |#ctx| {
                    #(let #given = ::std::sync::Arc::clone(&#given);)*
                    ::std::boxed::Box::pin(async move {
                        #[allow(unused_imports)]
                        use #private::{Infallible as _, WithoutUpdate as _};
                        let #arguments: __Arguments = #ctx.arguments()?;
                        let #value = #private::Returned(#function_name(#(#passed),*).await).into_result()?;
                        let (#update, #value) = #private::Returned(#value).split();
                        #update.finish(#output?)
                    })
                })
            }
        }
    }
}
