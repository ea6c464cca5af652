//! The serde attributes that bear on storing a state field by field. Checking them is serde's job,
//! so what cannot be read is passed over.

use syn::{
    Attribute, Expr, ExprLit, ExprPath, Ident, Lit, LitStr, Meta, Token, punctuated::Punctuated,
};

use crate::tokens::name;

#[derive(Default)]
pub struct Serde {
    pub name: String,
    pub aliases: Vec<String>,
    pub skip: bool,
    pub serialize_with: Option<ExprPath>,
    pub deserialize_with: Option<ExprPath>,
    pub default: Option<ExprPath>,
}

type Options = Punctuated<Meta, Token![,]>;

/// Each option's name, with its text. `rename(serialize = "a")` gives `rename.serialize`.
fn options(attrs: &[Attribute]) -> Vec<(String, Option<LitStr>)> {
    fn flatten(
        prefix: &str,
        options: syn::Result<Options>,
        out: &mut Vec<(String, Option<LitStr>)>,
    ) {
        for option in options.unwrap_or_default() {
            let key = option
                .path()
                .get_ident()
                .map(|key| format!("{prefix}{key}"));
            let key = key.unwrap_or_default();
            match option {
                Meta::List(list) => flatten(
                    &format!("{key}."),
                    list.parse_args_with(Options::parse_terminated),
                    out,
                ),
                Meta::NameValue(pair) => match pair.value {
                    Expr::Lit(ExprLit {
                        lit: Lit::Str(text),
                        ..
                    }) => out.push((key, Some(text))),
                    _ => out.push((key, None)),
                },
                Meta::Path(_) => out.push((key, None)),
            }
        }
    }
    let mut out = Vec::new();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("serde")) {
        flatten(
            "",
            attr.parse_args_with(Options::parse_terminated),
            &mut out,
        );
    }
    out
}

pub fn rename_all(attrs: &[Attribute]) -> Option<String> {
    let mut options = options(attrs).into_iter();
    let rule = options.find(|(key, _)| key == "rename_all" || key == "rename_all.serialize")?;
    Some(rule.1?.value())
}

pub fn field(attrs: &[Attribute], ident: &Ident, rename_all: Option<&str>) -> Serde {
    let mut serde = Serde {
        name: rename(name(ident), rename_all.unwrap_or_default()),
        ..Serde::default()
    };
    let path = |text: &LitStr, item: &str| {
        LitStr::new(&(text.value() + item), text.span())
            .parse()
            .ok()
    };
    for (key, text) in options(attrs) {
        match (key.as_str(), text) {
            ("skip" | "skip_serializing" | "skip_deserializing", _) => serde.skip = true,
            ("rename" | "rename.serialize", Some(text)) => serde.name = text.value(),
            ("alias" | "rename.deserialize", Some(text)) => serde.aliases.push(text.value()),
            ("default", Some(text)) => serde.default = path(&text, ""),
            ("serialize_with", Some(text)) => serde.serialize_with = path(&text, ""),
            ("deserialize_with", Some(text)) => serde.deserialize_with = path(&text, ""),
            ("with", Some(text)) => {
                serde.serialize_with = path(&text, "::serialize");
                serde.deserialize_with = path(&text, "::deserialize");
            }
            _ => {}
        }
    }
    serde
}

fn rename(field: String, rule: &str) -> String {
    let first_letter = |word: &str, change: fn(&char) -> char| -> String {
        let mut letters = word.chars();
        letters
            .next()
            .as_ref()
            .map(change)
            .into_iter()
            .chain(letters)
            .collect()
    };
    let words = field
        .split('_')
        .map(|word| first_letter(word, char::to_ascii_uppercase));
    match rule {
        "UPPERCASE" | "SCREAMING_SNAKE_CASE" => field.to_ascii_uppercase(),
        "PascalCase" => words.collect(),
        "camelCase" => first_letter(&words.collect::<String>(), char::to_ascii_lowercase),
        "kebab-case" => field.replace('_', "-"),
        "SCREAMING-KEBAB-CASE" => field.to_ascii_uppercase().replace('_', "-"),
        _ => field,
    }
}
