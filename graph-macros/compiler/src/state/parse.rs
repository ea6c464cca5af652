//! Reads the struct and its attributes. After an error it still gives a state, so that uses of the
//! struct raise no errors of their own.

use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::{
    Attribute, Data, DeriveInput, Fields, GenericArgument, Ident, LitInt, LitStr, PathArguments,
    Token, Type, ext::IdentExt, parse::ParseStream, parse_quote, spanned::Spanned,
};

use super::{Field, MAX_FIELDS, Reducer, State, serde_attrs};
use crate::{
    errors::{Errors, error, unknown},
    tokens::{replace_self, sized},
};

const REDUCERS: [&str; 9] = [
    "append", "add", "min", "max", "merge", "upsert", "concat", "nested", "with",
];

pub fn state(input: DeriveInput, errors: &mut Errors) -> State {
    let mut state = State {
        vis: input.vis,
        ident: input.ident,
        generics: input.generics,
        fields: Vec::new(),
        version: 1,
        earlier: None,
    };
    for attr in &input.attrs {
        if attr.path().is_ident("state") {
            errors.keep(attr.parse_args_with(|input: ParseStream| options(input, &mut state)));
        } else if attr.path().is_ident("reduce") {
            errors.at(
                attr.path().span(),
                "a reducer belongs to one field",
                "move it onto that field",
            );
        }
    }
    if let Some(lifetime) = state.generics.lifetimes().next() {
        let help = "own the data, or share it with `Arc`";
        errors.at(
            lifetime.span(),
            "a state cannot borrow, since tasks outlive their caller",
            help,
        );
    }

    let fields = errors.keep(named_fields(input.data)).unwrap_or_default();
    if let Some(extra) = fields.get(MAX_FIELDS) {
        let problem = format!("a state can have at most {MAX_FIELDS} fields");
        errors.at(
            extra.span(),
            problem,
            "group some in a state of their own, with `#[reduce(nested)]`",
        );
    }
    let rename_all = serde_attrs::rename_all(&input.attrs);
    let (ident, (_, arguments, _)) = (&state.ident, state.generics.split_for_impl());
    let turbofish = arguments.as_turbofish();
    let own_type = quote!(#ident #turbofish);
    for field in fields.into_iter().take(MAX_FIELDS) {
        // The builder is another type, in which `Self` would mean the builder.
        let tokens = replace_self(field.into_token_stream(), &own_type);
        let field = errors.keep(syn::parse::Parser::parse2(syn::Field::parse_named, tokens));
        let field = field.and_then(|field| self::field(field, rename_all.as_deref(), errors));
        state.fields.extend(field);
    }
    state
}

fn named_fields(data: Data) -> syn::Result<Vec<syn::Field>> {
    let (span, what) = match data {
        Data::Struct(data) => match data.fields {
            Fields::Unnamed(fields) => (fields.span(), "a tuple struct"),
            fields => return Ok(fields.into_iter().collect()),
        },
        Data::Enum(data) => (data.enum_token.span, "an enum"),
        Data::Union(data) => (data.union_token.span, "a union"),
    };
    let problem = format!("a state must be a struct with named fields, not {what}");
    Err(error(
        span,
        problem,
        "nodes write a state field by field, so make this a field of a struct",
    ))
}

fn options(input: ParseStream, state: &mut State) -> syn::Result<()> {
    while !input.is_empty() {
        let option = input.call(Ident::parse_any)?;
        if option != "version" && option != "from" {
            return Err(unknown("option", &option, &["version", "from"]));
        }
        input.parse::<Token![=]>()?;
        if option == "version" {
            state.version = input.parse::<LitInt>()?.base10_parse()?;
        } else {
            state.earlier = Some(sized(input.parse()?)?);
        }
        input.parse::<Option<Token![,]>>()?;
    }
    Ok(())
}

fn field(field: syn::Field, rename_all: Option<&str>, errors: &mut Errors) -> Option<Field> {
    // syn takes `_` for a name, which rustc has already refused.
    let ident = field.ident.filter(|ident| ident != "_")?;
    let mut attrs = field
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("reduce"));
    let (reducer, span) = match attrs.next() {
        None => (Reducer::Plain, ident.span()),
        Some(attr) => errors.keep(reducer(attr, &field.ty)).unwrap_or_else(|| {
            let function = parse_quote!(|_, _| ());
            (
                Reducer::With {
                    function,
                    input: None,
                },
                ident.span(),
            )
        }),
    };
    if let Some(second) = attrs.next() {
        let problem = format!("`{ident}` has two reducers");
        errors.at(
            second.meta.span(),
            problem,
            "keep one, or combine them in `with = your_function`",
        );
    }
    Some(Field {
        serde: serde_attrs::field(&field.attrs, &ident, rename_all),
        vis: field.vis,
        ident,
        ty: errors.keep(sized(field.ty))?,
        reducer,
        span,
    })
}

fn reducer(attr: &Attribute, ty: &Type) -> syn::Result<(Reducer, Span)> {
    if !matches!(&attr.meta, syn::Meta::List(list) if !list.tokens.is_empty()) {
        return Err(error(
            attr.meta.span(),
            "expected a reducer",
            "write it as in `#[reduce(append)]`",
        ));
    }
    attr.parse_args_with(|input: ParseStream| {
        let name = input.call(Ident::parse_any)?;
        let reducer = match name.to_string().as_str() {
            "append" => Reducer::Append,
            "add" => Reducer::Add,
            "merge" => Reducer::Merge,
            "nested" => Reducer::Nested,
            best @ ("min" | "max") => Reducer::Best {
                least: best == "min",
                inner: argument_of("Option", ty),
            },
            "upsert" => Reducer::Upsert {
                item: argument_of("Vec", ty).ok_or_else(|| {
                    let help = "make the field a `Vec<Item>`, where `Item` implements `Keyed`";
                    error(name.span(), "`upsert` needs a `Vec`", help)
                })?,
            },
            "concat" => Reducer::Concat(match input.parse::<Option<Token![=]>>()? {
                Some(_) => input.parse::<LitStr>()?.value(),
                None => String::new(),
            }),
            "with" => with(input)?,
            _ => return Err(unknown_reducer(&name)),
        };
        input.parse::<Option<Token![,]>>()?;
        if input.is_empty() {
            return Ok((reducer, name.span()));
        }
        let help = "only `concat = \"separator\"` and `with = function, input = Type` take more";
        Err(error(
            input.span(),
            format!("unexpected option after `{name}`"),
            help,
        ))
    })
}

/// Names from LangGraph and the standard library are told their counterpart.
fn unknown_reducer(name: &Ident) -> syn::Error {
    let meant = match name.to_string().as_str() {
        "add_messages" => {
            "write `upsert`, which adds messages and replaces those whose id it knows"
        }
        "sum" | "increment" => "write `add`",
        "push" | "extend" => "write `append`",
        "replace" | "overwrite" | "last" => {
            "remove the attribute, since a plain field keeps its last value"
        }
        _ => return unknown("reducer", name, &REDUCERS),
    };
    error(name.span(), format!("unknown reducer `{name}`"), meant)
}

fn with(input: ParseStream) -> syn::Result<Reducer> {
    input.parse::<Token![=]>()?;
    if let Some(quoted) = input.parse::<Option<LitStr>>()? {
        return Err(error(
            quoted.span(),
            "expected a function",
            "remove the quotes",
        ));
    }
    let function = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    let input = match input.parse::<Option<Ident>>()? {
        None => None,
        Some(option) if option == "input" => {
            input.parse::<Token![=]>()?;
            Some(sized(input.parse()?)?)
        }
        Some(option) => return Err(unknown("option", &option, &["input"])),
    };
    Ok(Reducer::With { function, input })
}

/// `T`, if `ty` is written as `wrapper<T>`.
fn argument_of(wrapper: &str, ty: &Type) -> Option<Type> {
    let path = match ty {
        Type::Group(group) => return argument_of(wrapper, &group.elem),
        Type::Path(path) => &path.path,
        _ => return None,
    };
    let last = path.segments.last().filter(|last| last.ident == wrapper)?;
    match &last.arguments {
        PathArguments::AngleBracketed(arguments) => match arguments.args.first()? {
            GenericArgument::Type(inner) => Some(inner.clone()),
            _ => None,
        },
        _ => None,
    }
}
