use proc_macro2::TokenStream;
use syn::parse::Parser;
use syn::{
    Attribute, Error, Expr, FnArg, GenericArgument, Ident, ItemFn, Meta, Pat, Path, PathArguments,
    Result, Type, parse_quote,
};

pub struct Tool {
    pub krate: Path,
    pub docs: Vec<Expr>,
    pub parameters: Vec<Parameter>,
}

pub enum Parameter {
    /// Written by the model.
    Argument {
        name: Ident,
        ty: Type,
        attrs: Vec<Attribute>,
        borrowed: bool,
    },
    /// Given by the program when it makes the tool.
    Given {
        name: Ident,
        ty: Type,
    },
    Context,
}

/// Also takes from the parameters the attributes that Rust does not allow there.
pub fn tool(options: TokenStream, function: &mut ItemFn) -> Result<Tool> {
    let parameters: Vec<_> = function.sig.inputs.iter_mut().map(parameter).collect();
    let parameters = parameters.into_iter().collect::<Result<_>>()?;

    let mut krate = parse_quote!(::graph_agents);
    let option = syn::meta::parser(|option| {
        if option.path.is_ident("description") || option.path.is_ident("name") {
            return Err(option.error(
                "a tool takes its name from the function, and its description from the doc comment",
            ));
        }
        if !option.path.is_ident("crate") {
            return Err(option.error("the only option of `#[tool]` is `crate = path`"));
        }
        krate = option.value()?.parse()?;
        Ok(())
    });
    option.parse2(options)?;

    let signature = &function.sig;
    if signature.asyncness.is_none() {
        return Err(Error::new_spanned(
            signature.fn_token,
            "a tool must be an `async fn`",
        ));
    }
    if let Some(generic) = signature.generics.type_params().next() {
        return Err(Error::new_spanned(
            generic,
            "a tool has one schema, so it cannot be generic",
        ));
    }
    let docs: Vec<_> = function.attrs.iter().filter_map(doc).collect();
    if docs.is_empty() {
        let message = "a tool needs a doc comment, which tells the model what it does";
        return Err(Error::new_spanned(&signature.ident, message));
    }
    Ok(Tool {
        krate,
        docs,
        parameters,
    })
}

fn doc(attr: &Attribute) -> Option<Expr> {
    match &attr.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(doc.value.clone()),
        _ => None,
    }
}

fn parameter(input: &mut FnArg) -> Result<Parameter> {
    let FnArg::Typed(input) = input else {
        let message = "a tool is a free function; take what it needs as a `&T` parameter";
        return Err(Error::new_spanned(input, message));
    };
    let shapes_schema = |attr: &mut Attribute| {
        ["doc", "serde", "schemars"]
            .iter()
            .any(|n| attr.path().is_ident(n))
    };
    let attrs = input.attrs.extract_if(.., shapes_schema).collect();
    let name = match &*input.pat {
        Pat::Ident(pattern) => Ok(pattern.ident.clone()),
        other => Err(Error::new_spanned(
            other,
            "a tool's parameter needs a plain name",
        )),
    };

    let Type::Reference(reference) = ungrouped(&input.ty) else {
        check_owned(&input.ty)?;
        return Ok(Parameter::Argument {
            name: name?,
            ty: (*input.ty).clone(),
            attrs,
            borrowed: false,
        });
    };
    if let Some(mutable) = reference.mutability {
        let message = "calls run in parallel, so a tool cannot borrow mutably; use a `&Mutex<T>`";
        return Err(Error::new_spanned(mutable, message));
    }
    let ty = match ungrouped(&reference.elem) {
        ty if is_named(ty, "ToolContext") => return Ok(Parameter::Context),
        ty if is_named(ty, "str") => parse_quote!(::std::string::String),
        Type::Slice(slice) => {
            let item = &slice.elem;
            parse_quote!(::std::vec::Vec<#item>)
        }
        ty => {
            return Ok(Parameter::Given {
                name: name?,
                ty: ty.clone(),
            });
        }
    };
    Ok(Parameter::Argument {
        name: name?,
        ty,
        attrs,
        borrowed: true,
    })
}

/// Refuses the types that could not be a field of the struct that holds the model's arguments.
fn check_owned(ty: &Type) -> Result<()> {
    let arguments = match ungrouped(ty) {
        Type::ImplTrait(_) => {
            let message =
                "a tool has one schema, so it cannot be generic; name a type, such as `String`";
            return Err(Error::new_spanned(ty, message));
        }
        Type::Reference(reference) if reference.lifetime.is_none() => {
            let message = "an argument from the model cannot hold a reference; own the value, as in `Option<String>`";
            return Err(Error::new_spanned(ty, message));
        }
        Type::Path(path) => path.path.segments.last().map(|last| &last.arguments),
        _ => None,
    };
    let Some(PathArguments::AngleBracketed(arguments)) = arguments else {
        return Ok(());
    };
    arguments
        .args
        .iter()
        .try_for_each(|argument| match argument {
            GenericArgument::Type(inner) => check_owned(inner),
            GenericArgument::Lifetime(_) if is_named(ungrouped(ty), "ToolContext") => Err(
                Error::new_spanned(ty, "a tool borrows its context; write `&ToolContext<'_>`"),
            ),
            _ => Ok(()),
        })
}

/// `macro_rules!` wraps the types that it passes on.
fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        ty => ty,
    }
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == name))
}
