//! `#[derive(State)]`: parse, then expand.

mod expand;
mod parse;
mod serde_attrs;
mod stored;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{DeriveInput, Expr, Generics, Ident, Type, Visibility, spanned::Spanned};

use crate::{errors::Errors, tokens::mentions};
use serde_attrs::Serde;

/// A write set is a `u128`.
pub const MAX_FIELDS: usize = 128;

pub fn derive(input: DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let state = parse::state(input, &mut errors);
    let (builder, stored) = (expand::state(&state), stored::stored(&state));
    let (check_types, check_nested) = (state.check_types(), state.check_nested());
    quote! {
        #errors
        #[allow(non_camel_case_types, non_snake_case, private_bounds, private_interfaces)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        const _: () = {
            use graph_runtime::__private as __rt;
            #check_types
            #check_nested
            #builder
            #stored
        };
    }
}

/// FNV-1a. It lets `Update!` name a field in a type.
pub fn name_hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

struct State {
    vis: Visibility,
    ident: Ident,
    generics: Generics,
    fields: Vec<Field>,
    version: u32,
    /// The state of the version before.
    earlier: Option<Type>,
}

struct Field {
    vis: Visibility,
    ident: Ident,
    ty: Type,
    reducer: Reducer,
    /// Where the reducer is named, which is where its type errors belong.
    span: Span,
    serde: Serde,
}

enum Reducer {
    Plain,
    Append,
    Add,
    Merge,
    /// `min` or `max`. `inner` is `T`, if the field is an `Option<T>`.
    Best {
        least: bool,
        inner: Option<Type>,
    },
    Concat(String),
    Upsert {
        item: Type,
    },
    Nested,
    With {
        function: Box<Expr>,
        input: Option<Type>,
    },
}

impl Field {
    /// Its field in the update. Under the same name, rustc would suggest assigning to it.
    fn slot(&self) -> Ident {
        format_ident!(
            "__write_{}",
            crate::tokens::name(&self.ident),
            span = Span::call_site()
        )
    }

    fn check_type(&self) -> TokenStream {
        let ty = &self.ty;
        quote_spanned!(ty.span()=> __rt::is_field::<#ty>())
    }

    fn looks_thread_bound(&self) -> bool {
        ["Rc", "RefCell"]
            .iter()
            .any(|name| mentions(&self.ty, &Ident::new(name, self.span)))
    }

    /// The type that the field's reducer takes.
    fn input(&self) -> TokenStream {
        let ty = &self.ty;
        match &self.reducer {
            Reducer::Plain => quote!(__rt::Infallible),
            Reducer::Upsert { item } => quote_spanned!(self.span=> __rt::ListEdit<#item>),
            Reducer::Nested => quote_spanned!(self.span=> __rt::Update<#ty>),
            Reducer::With {
                input: Some(input), ..
            } => quote!(#input),
            _ => quote!(#ty),
        }
    }

    /// An expression for the field's reducer. Its types are placed on the reducer's name.
    fn reducer(&self) -> TokenStream {
        let at = |ty: &dyn quote::ToTokens| crate::tokens::located(ty, self.span);
        let ty = at(&self.ty);
        match &self.reducer {
            Reducer::Plain => quote_spanned!(self.span=> __rt::plain::<#ty>()),
            Reducer::Append => quote_spanned!(self.span=> __rt::append::<#ty>()),
            Reducer::Add => quote_spanned!(self.span=> __rt::add::<#ty>()),
            Reducer::Merge => quote_spanned!(self.span=> __rt::merge::<#ty>()),
            Reducer::Nested => quote_spanned!(self.span=> __rt::nested::<#ty>()),
            Reducer::Concat(separator) => {
                quote_spanned!(self.span=> __rt::concat::<#ty>(#separator))
            }
            Reducer::Upsert { item } => {
                let item = at(item);
                quote_spanned!(self.span=> __rt::upsert::<#item>())
            }
            Reducer::Best { least, inner } => match inner.as_ref().map(|inner| at(inner)) {
                Some(inner) => quote_spanned!(self.span=> __rt::best_some::<#inner, #least>()),
                None => quote_spanned!(self.span=> __rt::best::<#ty, #least>()),
            },
            Reducer::With { function, .. } => {
                let input = self.input();
                quote_spanned!(self.span=> __rt::with::<#ty, #input, _>(#function))
            }
        }
    }

    /// What a generic struct must meet for the reducer to fit.
    fn bound(&self) -> Option<TokenStream> {
        let ty = &self.ty;
        Some(match &self.reducer {
            Reducer::Plain | Reducer::With { .. } | Reducer::Nested => return None,
            Reducer::Append => quote!(#ty: __rt::List),
            Reducer::Add => quote!(#ty: __rt::Addable),
            Reducer::Merge => quote!(#ty: __rt::Table),
            Reducer::Concat(_) => quote!(#ty: __rt::Text),
            Reducer::Upsert { item } => quote!(#item: __rt::Keyed),
            Reducer::Best { inner, .. } => {
                let compared = inner.as_ref().unwrap_or(ty);
                quote!(#compared: __rt::Comparable)
            }
        })
    }
}

impl State {
    fn ty(&self) -> TokenStream {
        let (ident, (_, arguments, _)) = (&self.ident, self.generics.split_for_impl());
        quote!(#ident #arguments)
    }

    fn nested(&self) -> impl Iterator<Item = &Field> {
        self.fields
            .iter()
            .filter(|field| matches!(field.reducer, Reducer::Nested))
    }

    /// Comes first, so that a struct that cannot be a state is first told why. A generic struct has
    /// predicates instead.
    fn check_types(&self) -> TokenStream {
        if !self.generics.params.is_empty() {
            return TokenStream::new();
        }
        let ident = &self.ident;
        let is_clone = quote_spanned!(ident.span()=> __rt::is_clone::<#ident>());
        let fields = self.fields.iter().map(Field::check_type);
        quote! {
            #[allow(dead_code)]
            struct __Checks(<() as __rt::Checked<{ #(#fields &&)* #is_clone }>>::Itself);
        }
    }

    fn check_nested(&self) -> TokenStream {
        let fields = self.nested().filter(|_| self.generics.params.is_empty());
        let checks =
            fields.map(|Field { ty, .. }| quote!(const _: __rt::bool = __rt::is_state::<#ty>();));
        checks.collect()
    }

    /// The struct's own predicates, and what a generic one needs to be a state. Each ends in a comma.
    fn predicates(&self) -> TokenStream {
        let own = self
            .generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates);
        let mut predicates = quote!(#(#own,)*);
        // Under `for<'_>`, so that one which is not a state is reported once, by `check_nested`.
        let nested = self.nested().map(|field| &field.ty);
        predicates.extend(quote!(#(for<'__later> #nested: __rt::State,)*));
        if self.generics.params.is_empty() {
            // With these, the impls themselves have no fault, and `check_types` gives the one error.
            let ident = &self.ident;
            predicates.extend(quote!(for<'__later> #ident: __rt::Cloned,));
            // This cannot be asked of every state, since a field may hold an update of that very state.
            if self.fields.iter().any(Field::looks_thread_bound) {
                predicates.extend(quote!(for<'__later> #ident: __rt::Threadsafe,));
            }
        } else {
            let types = self.fields.iter().map(|field| &field.ty);
            let inputs = self.fields.iter().filter_map(|field| match &field.reducer {
                Reducer::With { input, .. } => input.as_ref(),
                _ => None,
            });
            let types = types.chain(inputs).map(|ty| quote!(#ty)).chain([self.ty()]);
            let bounds = self.fields.iter().filter_map(Field::bound);
            let parameters = self
                .generics
                .type_params()
                .map(|parameter| &parameter.ident);
            predicates.extend(quote! {
                #(#parameters: 'static,)*
                #(#types: __rt::Clone + __rt::Send + __rt::Sync + 'static,)*
                #(#bounds,)*
            });
        }
        predicates
    }
}
