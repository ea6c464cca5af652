//! The impl of `Stored`. Its bounds are under `for<'_>`, which makes rustc check them where the state
//! is stored, and not here.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Field, Reducer, State};
use crate::tokens::name;

pub fn stored(state: &State) -> TokenStream {
    let (ty, predicates, version) = (state.ty(), state.predicates(), state.version);
    let (generics, ..) = state.generics.split_for_impl();
    let (skipped, fields): (Vec<_>, Vec<_>) = state.fields.iter().partition(|f| f.serde.skip);
    let idents: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let slots: Vec<_> = fields.iter().map(|field| field.slot()).collect();
    let columns: Vec<_> = fields.iter().map(|field| column(field)).collect();
    let reducers: Vec<_> = fields.iter().map(|field| field.reducer()).collect();
    let bounds = fields.iter().flat_map(|field| bounds(field));
    let names = fields.iter().map(|field| {
        let (name, aliases) = (&field.serde.name, &field.serde.aliases);
        quote!(#name #(| #aliases)*)
    });
    let defaults = state.fields.iter().filter_map(|field| {
        let (ident, default) = (&field.ident, field.serde.default.as_ref()?);
        Some(quote!(__state.#ident = #default();))
    });
    let skipped_names = skipped.iter().map(|field| &field.serde.name);
    let skipped_commits = skipped.iter().map(|field| {
        let (ident, slot, reducer) = (&field.ident, field.slot(), field.reducer());
        quote!(__staged.#slot.commit(&mut __state.#ident, #reducer);)
    });
    let migrate = state.earlier.as_ref().map(|earlier| {
        let convert = quote_spanned!(earlier.span()=> <Self as __rt::From<#earlier>>::from);
        quote! {
            fn __migrate(__version: __rt::u32, __fields: &__rt::Fields) -> __rt::Result<Self, __rt::ValueError> {
                __rt::load::<#earlier>(__version, __fields).map(#convert)
            }
        }
    });
    let (schemas, visits) = (
        fields.iter().map(|f| schema(f)),
        fields.iter().map(|f| visit(f)),
    );
    let state_name = name(&state.ident);
    let (wide, outcome) = (
        quote!(__rt::Update<Self>),
        quote!(__rt::Result<(), __rt::ValueError>),
    );

    quote! {
        impl #generics __rt::Stored for #ty
        where
            #predicates
            for<'__later> #ty: __rt::HasDefault,
            #(for<'__later> #bounds,)*
        {
            const __VERSION: __rt::u32 = #version;

            #migrate

            #[inline]
            fn fields_schema() -> __rt::Value {
                __rt::state_schema(#state_name, &[#(#schemas),*])
            }

            fn __visit(__update: &mut #wide, __visit: __rt::Visit<'_>) {
                #(#visits(&mut __update.#slots, __visit);)*
            }

            fn __blank() -> Self {
                #[allow(unused_mut)]
                let mut __state = <Self as __rt::Default>::default();
                #(#defaults)*
                __state
            }

            fn __snapshot(__state: &Self, __capture: __rt::Capture, __out: &mut __rt::Vec<__rt::Effect>) -> #outcome {
                #(#columns.snapshot(&__state.#idents, __capture, __out)?;)*
                __rt::Ok(())
            }

            fn __changes(__update: &#wide, __out: &mut __rt::Vec<__rt::Change>) -> #outcome {
                #(#columns.changes(&__update.#slots, #reducers, __out)?;)*
                __rt::Ok(())
            }

            #[allow(unreachable_patterns)]
            fn __decode(
                __update: &mut #wide,
                __name: &__rt::str,
                __rest: &[__rt::String],
                __op: __rt::Op,
                __value: &__rt::Value,
            ) -> #outcome {
                match __name {
                    #(#names => #columns.decode(&mut __update.#slots, __rest, __op, __value),)*
                    #(#skipped_names => __rt::Ok(()),)*
                    _ => __rt::Err(__rt::unknown_field(__name, #state_name)),
                }
            }

            fn __record(__state: &mut Self, __staged: #wide, __out: &mut __rt::Vec<__rt::Effect>) -> #outcome {
                #(#columns.record(&mut __state.#idents, __staged.#slots, #reducers, __out)?;)*
                #(#skipped_commits)*
                __rt::Ok(())
            }
        }
    }
}

fn column(field: &Field) -> TokenStream {
    let (name, ty, serde) = (&field.serde.name, &field.ty, &field.serde);
    let codec = match (&serde.serialize_with, &serde.deserialize_with) {
        (None, None) => quote!(__rt::Codec::<#ty>::STANDARD),
        (serialize, deserialize) => {
            let serialize = serialize
                .as_ref()
                .map_or(quote!(__rt::serde::Serialize::serialize), |f| quote!(#f));
            let deserialize = deserialize.as_ref().map_or(
                quote!(__rt::serde::Deserialize::deserialize),
                |f| quote!(#f),
            );
            quote! {
                __rt::Codec::<#ty> {
                    serialize: |__data, __out| #serialize(__data, __out),
                    deserialize: |__input| #deserialize(__input),
                    standard: false,
                }
            }
        }
    };
    match &field.reducer {
        Reducer::Nested => quote!(__rt::NestedColumn(#name)),
        Reducer::Plain => quote!(__rt::Column::plain(#name, #codec)),
        Reducer::Upsert { .. } => quote!(__rt::Column::upsert(#name, #codec)),
        Reducer::With {
            input: Some(input), ..
        } => quote!(__rt::Column::<#ty, #input>::with_input(#name, #codec)),
        _ => quote!(__rt::Column::reduced(#name, #codec)),
    }
}

fn schema(field: &Field) -> TokenStream {
    let (name, ty, serde) = (&field.serde.name, &field.ty, &field.serde);
    let schema = match (
        &field.reducer,
        &serde.serialize_with,
        &serde.deserialize_with,
    ) {
        (Reducer::Nested, ..) => quote!(__rt::Some(<#ty as __rt::Stored>::fields_schema())),
        (_, None, None) => quote!(__rt::Some(<#ty as __rt::Serde>::schema())),
        _ => quote!(__rt::None),
    };
    let reducer = match field.reducer {
        Reducer::Plain => return quote!((#name, __rt::None, #schema)),
        Reducer::Append => "append",
        Reducer::Add => "add",
        Reducer::Merge => "merge",
        Reducer::Best { least: true, .. } => "min",
        Reducer::Best { least: false, .. } => "max",
        Reducer::Concat(_) => "concat",
        Reducer::Upsert { .. } => "upsert",
        Reducer::Nested => "nested",
        Reducer::With { .. } => "with",
    };
    quote!((#name, __rt::Some(#reducer), #schema))
}

fn visit(field: &Field) -> TokenStream {
    match field.reducer {
        Reducer::Nested => quote!(__rt::visit_nested),
        Reducer::Upsert { .. } => quote!(__rt::visit_upsert),
        _ => quote!(__rt::visit_field),
    }
}

fn bounds(field: &Field) -> Vec<TokenStream> {
    let (ty, serde) = (&field.ty, &field.serde);
    let own = match (
        &field.reducer,
        &serde.serialize_with,
        &serde.deserialize_with,
    ) {
        (Reducer::Nested, ..) => Some(quote!(#ty: __rt::Stored)),
        (_, None, None) => Some(quote!(#ty: __rt::Serde)),
        (_, None, Some(_)) => Some(quote!(#ty: __rt::serde::Serialize)),
        (_, Some(_), None) => Some(quote!(#ty: __rt::serde::Deserialize<'static>)),
        (_, Some(_), Some(_)) => None,
    };
    let input = match &field.reducer {
        Reducer::Upsert { item } => Some(quote!(#item: __rt::SerdeKeys)),
        Reducer::With {
            input: Some(input), ..
        } => Some(quote!(#input: __rt::Serde)),
        _ => None,
    };
    own.into_iter().chain(input).collect()
}
