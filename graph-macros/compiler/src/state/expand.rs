//! The update builder, and the impl of `State`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Ident, parse_quote};

use super::{Field, Reducer, State, name_hash};
use crate::tokens::name;

pub fn state(state: &State) -> TokenStream {
    let State {
        vis, ident, fields, ..
    } = state;
    let (ty, predicates) = (state.ty(), state.predicates());
    let (state_generics, ..) = state.generics.split_for_impl();
    let builder = format_ident!("UpdateOf{}", name(ident), span = Span::call_site());
    let mut generics = state.generics.clone();
    generics.params.push(parse_quote!(__List));
    let (generics, arguments, _) = generics.split_for_impl();

    let idents: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let slots: Vec<_> = fields.iter().map(Field::slot).collect();
    let names: Vec<_> = idents.iter().map(|ident| name(ident)).collect();
    let hashes = names.iter().map(|name| name_hash(name));
    let indexes: Vec<_> = (0..fields.len()).collect();
    let types = fields.iter().map(|field| &field.ty);
    let inputs = fields.iter().map(Field::input);
    let reducers: Vec<_> = fields.iter().map(Field::reducer).collect();
    let overwrites = fields
        .iter()
        .map(|field| match (&field.reducer, &field.ty) {
            (Reducer::Plain, _) => quote!(true),
            (Reducer::Nested, ty) => quote!(__rt::any_overwrites(<#ty as __rt::State>::__FIELDS)),
            _ => quote!(false),
        });
    let grows =
        (fields.iter()).map(|field| matches!(field.reducer, Reducer::Append | Reducer::Merge));
    let (permissions, setters): (Vec<_>, Vec<_>) = (fields.iter().enumerate())
        .map(|(index, field)| setters(state, index, field))
        .unzip();
    let wide = quote!(__rt::Update<Self>);

    quote! {
        #[doc(hidden)]
        #[must_use = "an update does nothing until a node returns it"]
        #vis struct #builder #generics where #predicates {
            #(#slots: __rt::Write<#types, #inputs>,)*
            __list: __rt::PhantomData<fn() -> (__List, #ty)>,
        }

        #(#permissions)*

        #[allow(dead_code)]
        impl #generics #builder #arguments where #predicates {
            #(#setters)*
        }

        impl #generics __rt::Default for #builder #arguments where #predicates {
            #[inline]
            fn default() -> Self {
                Self { #(#slots: __rt::Write::None,)* __list: __rt::PhantomData }
            }
        }

        impl #generics __rt::Clone for #builder #arguments where #predicates {
            fn clone(&self) -> Self {
                Self { #(#slots: __rt::Clone::clone(&self.#slots),)* __list: __rt::PhantomData }
            }
        }

        impl #generics __rt::fmt::Debug for #builder #arguments where #predicates __List: __rt::FieldList {
            fn fmt(&self, __f: &mut __rt::fmt::Formatter<'_>) -> __rt::fmt::Result {
                __rt::debug_update(self, __f)
            }
        }

        impl #generics __rt::Writes for #builder #arguments where #predicates __List: __rt::FieldList {
            type State = #ty;

            const __ALLOWED: __rt::WriteSet = __List::__SET.on(<#ty as __rt::State>::__FIELDS);

            #[inline]
            fn widen(self) -> __rt::Update<#ty> {
                #builder { #(#slots: self.#slots,)* __list: __rt::PhantomData }
            }
        }

        #(
            #[diagnostic::do_not_recommend]
            impl #state_generics __rt::HasField<#hashes> for #ty where #predicates {
                type And<const __REPLACE: __rt::bool, __Rest: __rt::FieldList> =
                    __rt::And<#indexes, __REPLACE, __Rest>;
                type Update<const __REPLACE: __rt::bool, __Rest: __rt::FieldList> =
                    __rt::Update<Self, __rt::And<#indexes, __REPLACE, __Rest>>;
            }
        )*

        impl #state_generics __rt::State for #ty where #predicates {
            type Update<__List: __rt::FieldList> = #builder #arguments;

            const __FIELDS: &'static [__rt::Field] =
                &[#(__rt::Field { name: #names, overwrites: #overwrites, grows: #grows }),*];

            #[inline]
            fn __touched(__update: &#wide) -> __rt::Touched {
                __rt::Touched::NONE #(.or(__update.#slots.touched(#indexes, #reducers)))*
            }

            fn __chain(__update: &mut #wide, __later: #wide) {
                #(__update.#slots.chain(__later.#slots);)*
            }

            #[inline]
            fn __stage(
                __state: &Self,
                __staged: &mut #wide,
                __update: #wide,
            ) -> __rt::Result<(), __rt::Refusal> {
                #(__staged.#slots.stage(__update.#slots, &__state.#idents, #names, #reducers)?;)*
                __rt::Ok(())
            }

            #[inline]
            fn __commit(__state: &mut Self, __staged: #wide) {
                #(__staged.#slots.commit(&mut __state.#idents, #reducers);)*
            }
        }
    }
}

/// A field's methods on the builder, and the traits that say whether an update may use them.
fn setters(state: &State, index: usize, field: &Field) -> (TokenStream, TokenStream) {
    let Field { vis, ident, ty, .. } = field;
    let slot = field.slot();
    let (may_write, mut permissions) = permission(state, index, ident, false);
    let method = |method: &Ident, may: &Ident, parameter: TokenStream, body: TokenStream| {
        quote! {
            #[inline]
            #vis fn #method<__At>(mut self, __value: #parameter) -> Self where __List: #may<__At> {
                #body;
                self
            }
        }
    };
    // A field that really has such a name keeps it.
    let helper = |verb: &str| {
        let helper = format_ident!("{verb}_{}", name(ident), span = ident.span());
        state
            .fields
            .iter()
            .all(|field| field.ident != helper)
            .then_some(helper)
    };

    let set = quote!(self.#slot = __rt::Write::Set(__value));
    let mut setters = match &field.reducer {
        Reducer::Plain => return (permissions, method(ident, &may_write, quote!(#ty), set)),
        Reducer::Upsert { item } => {
            let put = quote!(self.#slot.push(__rt::ListEdit::Put(__value)));
            let mut setters = method(ident, &may_write, quote!(#ty), put);
            setters.extend(helper("remove").map(|remove| {
                quote! {
                    #vis fn #remove<__Key, __At>(mut self, __keys: __rt::Vec<__Key>) -> Self
                    where
                        for<'__later> #item: __rt::Keyed<Key = __Key>,
                        __List: #may_write<__At>,
                    {
                        self.#slot.push(__rt::ListEdit::remove(__keys));
                        self
                    }
                }
            }));
            setters
        }
        _ => method(
            ident,
            &may_write,
            field.input(),
            quote!(self.#slot.push(__value)),
        ),
    };
    if let Some(replace) = helper("replace") {
        let (may_replace, permission) = permission(state, index, ident, true);
        permissions.extend(permission);
        setters.extend(method(&replace, &may_replace, quote!(#ty), set));
    }
    (permissions, setters)
}

/// A trait whose only job is to name the field when an update may not write it.
fn permission(state: &State, index: usize, field: &Ident, replace: bool) -> (Ident, TokenStream) {
    let (verb, entry) = if replace {
        ("replace", format!("replace {field}"))
    } else {
        ("write", field.to_string())
    };
    let permission = format_ident!("may_{verb}_{}", name(field), span = Span::call_site());
    let message = format!("this update may not {verb} `{field}`");
    let label = format!("`{entry}` is not in the node's `Update![..]`");
    let note = format!(
        "add it to the return type: `Update![{}: .., {entry}]`",
        state.ident
    );
    let definition = quote! {
        #[doc(hidden)]
        #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
        pub trait #permission<__At> {}

        #[diagnostic::do_not_recommend]
        impl<__At, __List: __rt::Allows<#index, #replace, __At>> #permission<__At> for __List {}
    };
    (permission, definition)
}
