//! `Update![State: field, replace field]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Ident, Token, Type,
    parse::{ParseStream, Parser},
    spanned::Spanned,
};

use crate::{
    errors::error,
    state::name_hash,
    tokens::{located, name, pretty, sized},
};

pub fn expand(runtime: &TokenStream, input: TokenStream) -> syn::Result<TokenStream> {
    let (state, fields) = parse.parse2(input)?;
    let is_generic = pretty(&state).contains('<');
    // A const that fails its checks is an error type, so a type that is no state is reported once.
    let at_state = located(runtime, state.span());
    let is_state = quote_spanned!(state.span()=> #at_state::__private::is_state::<#state>(););
    let mut list = quote!(#runtime::__private::NoField);
    let count = fields.len();
    if count == 0 {
        return Ok(quote!(#runtime::Update<#state, #list>));
    }
    // In order of name, so that the order written does not change the type.
    for (place, (name, ident, replace)) in fields.into_iter().enumerate() {
        let hash = name_hash(&name);
        // Touching the field makes rustc name a misspelt one, and suggest another. A const cannot
        // mention generic parameters, though, so states that have any make do without. The closure
        // keeps the const from needing the layout of a state that itself mentions this type.
        let touch = (!is_generic)
            .then(|| quote!(#is_state let _ = || ::core::mem::offset_of!(#state, #ident);));
        let hash = quote!({ #touch #hash });
        let (runtime, state) = (
            located(runtime, ident.span()),
            located(&state, ident.span()),
        );
        // The update too is named through a field, so that it waits on the same checks.
        let item = Ident::new(
            if place + 1 == count { "Update" } else { "And" },
            ident.span(),
        );
        list = quote_spanned! {ident.span()=>
            <#state as #runtime::__private::HasField<#hash>>::#item<#replace, #list>
        };
    }
    Ok(list)
}

/// In order of name, each with whether it may be replaced.
type Fields = Vec<(String, Ident, bool)>;

fn parse(input: ParseStream) -> syn::Result<(Type, Fields)> {
    let state = sized(input.parse()?)?;
    if input.parse::<Option<Token![:]>>()?.is_none() {
        let help = "write `Update![State: some, fields]`, or `Update<State>` for any field";
        return Err(error(
            input.span(),
            "expected `:` and the fields to write",
            help,
        ));
    }
    let mut fields = Fields::new();
    for (ident, replace) in input.parse_terminated(field, Token![,])? {
        if fields.len() == crate::state::MAX_FIELDS {
            return Err(error(
                ident.span(),
                "too many fields",
                "use `Update<State>`",
            ));
        }
        let name = name(&ident);
        match fields.binary_search_by(|field| field.0.cmp(&name)) {
            Ok(place) => fields[place].2 |= replace,
            Err(place) => fields.insert(place, (name, ident, replace)),
        }
    }
    Ok((state, fields))
}

fn field(input: ParseStream) -> syn::Result<(Ident, bool)> {
    let first: Ident = input.parse()?;
    if first == "replace" && input.peek(Ident) {
        return Ok((input.parse()?, true));
    }
    Ok((first, false))
}
