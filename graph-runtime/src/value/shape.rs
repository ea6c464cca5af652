//! Describes a type as a JSON Schema, by noting what its `Deserialize` asks for.

use serde::{Deserialize, de::DeserializeOwned};

pub(crate) use super::tagged::map;
use super::{
    Repr, Value,
    probe::{Found, INNER, Probe},
    tagged,
};

/// How deep an outline goes. That covers the fields of an enum's variants.
const OUTLINE_DEPTH: usize = 2;
const MAX_DEPTH: usize = 16;
/// Types that reuse each other can unfold to any size, so the parts past this many are left open.
const MAX_PARTS: usize = 5000;

impl Value {
    /// A JSON Schema of `T`, inferred from its `Deserialize`. A part that cannot be inferred, such as an
    /// untagged enum or a type within itself, becomes `{}`, which allows anything.
    ///
    /// ```
    /// let schema = graph_runtime::Value::schema_of::<Vec<bool>>();
    /// assert_eq!(schema.to_string(), r#"{"type": "array", "items": {"type": "boolean"}}"#);
    /// ```
    #[doc(hidden)]
    pub fn schema_of<T: Deserialize<'static>>() -> Self {
        Describer::new::<T>(Detail::Full).describe(&[])
    }
}

/// The outline of an answer's type, which is small, since it is stored with each question.
pub(crate) fn schema_of<T: DeserializeOwned>() -> Value {
    Describer::new::<T>(Detail::Outline).describe(&[])
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Outline,
    Full,
}

struct Describer {
    read: fn(Probe<'_>) -> Option<Found>,
    detail: Detail,
    /// The names and the fields of the types around the part that is being described.
    open: Vec<(&'static str, &'static [&'static str])>,
    parts: usize,
}

fn of_type(name: &str) -> Vec<(&'static str, Value)> {
    vec![("type", Value::text(name))]
}

fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Value(Repr::List(items.into_iter().collect()))
}

impl Describer {
    fn new<T: Deserialize<'static>>(detail: Detail) -> Self {
        Self {
            read: |probe| T::deserialize(probe).err(),
            detail,
            open: Vec::new(),
            parts: 0,
        }
    }

    fn find(&self, route: &[&'static str]) -> Option<Found> {
        (self.read)(Probe {
            route,
            sample: None,
        })
    }

    fn within(&mut self, route: &[&'static str], step: &'static str) -> Value {
        self.describe(&[route, &[step]].concat())
    }

    fn record(
        &mut self,
        route: &[&'static str],
        names: &[&'static str],
    ) -> Vec<(&'static str, Value)> {
        let fields = names.iter().map(|&name| (name, self.within(route, name)));
        [
            of_type("object"),
            vec![("properties", map(fields.collect()))],
        ]
        .concat()
    }

    fn variant(&mut self, route: &[&'static str], name: &'static str) -> Value {
        map(match self.find(&[route, &[name]].concat()) {
            Some(Found::Nothing) => vec![("const", Value::text(name))],
            _ => self.record(route, &[name]),
        })
    }

    fn describe(&mut self, route: &[&'static str]) -> Value {
        self.parts += 1;
        let is_full = self.detail == Detail::Full;
        let depth = if is_full { MAX_DEPTH } else { OUTLINE_DEPTH };
        let may_open = route.len() < depth && (!is_full || self.parts < MAX_PARTS);
        let is_detailed = is_full && may_open;
        map(match self.find(route) {
            Some(Found::Type(name)) => of_type(name),
            Some(Found::List) if is_detailed => {
                [of_type("array"), vec![("items", self.within(route, INNER))]].concat()
            }
            Some(Found::List) => of_type("array"),
            Some(Found::Tuple) if is_detailed => of_type("array"),
            Some(Found::Map) if is_detailed => [
                of_type("object"),
                vec![("additionalProperties", self.within(route, INNER))],
            ]
            .concat(),
            Some(Found::Option) if is_detailed => {
                vec![(
                    "anyOf",
                    list([self.within(route, INNER), map(of_type("null"))]),
                )]
            }
            Some(Found::Struct(name, fields)) if may_open => {
                self.named(name, fields, |it| it.record(route, fields))
            }
            Some(Found::Enum(name, variants)) if may_open => self.named(name, variants, |it| {
                vec![(
                    "oneOf",
                    list(variants.iter().map(|name| it.variant(route, name))),
                )]
            }),
            Some(Found::Anything) if is_detailed || route.is_empty() => {
                let read = |entries: &[_]| {
                    (self.read)(Probe {
                        route,
                        sample: Some(entries),
                    })
                };
                return tagged::describe(&read).unwrap_or_else(|| map(Vec::new()));
            }
            _ => Vec::new(),
        })
    }

    fn named(
        &mut self,
        name: &'static str,
        parts: &'static [&'static str],
        describe: impl FnOnce(&mut Self) -> Vec<(&'static str, Value)>,
    ) -> Vec<(&'static str, Value)> {
        // A variant with fields has no name of its own.
        if self.detail == Detail::Outline || name.is_empty() {
            return describe(self);
        }
        if self.open.contains(&(name, parts)) {
            return Vec::new();
        }
        self.open.push((name, parts));
        let schema = [vec![("title", Value::text(name))], describe(self)].concat();
        self.open.pop();
        schema
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    fn schema<T: DeserializeOwned>() -> serde_json::Value {
        serde_json::to_value(schema_of::<T>()).unwrap()
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    #[expect(dead_code)]
    enum Decision {
        Approve,
        Deny { reason: String, then: Box<Decision> },
        Edit(String),
    }

    #[test]
    fn it_describes_variants_and_their_fields_and_leaves_the_rest_open() {
        let record = |fields| json!({ "type": "object", "properties": fields });
        let text = json!({ "type": "string" });
        let deny = record(json!({ "deny": record(json!({ "reason": text, "then": {} })) }));
        let variants = json!([{ "const": "approve" }, deny, record(json!({ "edit": text }))]);
        assert_eq!(schema::<Decision>(), json!({ "oneOf": variants }));
        assert_eq!(schema::<bool>(), json!({ "type": "boolean" }));
        assert_eq!(schema::<Option<u8>>(), json!({}));
        assert_eq!(schema::<Value>(), json!({}));
    }

    #[derive(Deserialize)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    #[expect(dead_code)]
    enum Tagged {
        Approve,
        Deny {
            reason: String,
            #[serde(rename = "final")]
            is_final: bool,
            note: Option<String>,
        },
        Change {
            then: Decision,
            cents: u32,
            share: f64,
            tags: Vec<String>,
        },
    }

    #[test]
    fn it_describes_an_internally_tagged_enum() {
        let variant =
            |fields| json!({ "type": "object", "properties": fields, "required": ["kind"] });
        let of = |name| json!({ "type": name });
        let variants = [
            json!({ "kind": { "const": "approve" } }),
            json!({ "kind": { "const": "deny" }, "reason": of("string"), "final": of("boolean"), "note": {} }),
            json!({
                "kind": { "const": "change" },
                "cents": of("integer"), "share": of("number"), "tags": of("array"), "then": {},
            }),
        ];
        assert_eq!(
            schema::<Tagged>(),
            json!({ "anyOf": variants.map(variant) })
        );
    }

    #[derive(Deserialize)]
    #[serde(untagged)]
    #[expect(dead_code)]
    enum Untagged {
        Text(String),
        Record { decision: Decision },
    }

    #[derive(Deserialize)]
    #[expect(dead_code)]
    struct Flattened {
        decision: Decision,
        #[serde(flatten)]
        rest: Value,
    }

    #[test]
    fn it_takes_nothing_else_for_a_tagged_enum() {
        assert_eq!(schema::<Untagged>(), json!({}));
        assert_eq!(schema::<Flattened>(), json!({}));
        assert_eq!(schema::<Option<Tagged>>(), json!({}));
    }

    #[derive(Deserialize)]
    #[expect(dead_code)]
    struct Tree {
        leaves: Vec<Tagged>,
        by_number: std::collections::BTreeMap<u8, (u8, u8)>,
        parent: Option<Box<Tree>>,
        rest: Flattened,
    }

    #[test]
    fn a_full_schema_goes_into_every_container_and_stops_at_a_type_within_itself() {
        let properties = json!({
            "leaves": { "type": "array", "items": schema::<Tagged>() },
            "by_number": { "type": "object", "additionalProperties": { "type": "array" } },
            "parent": { "anyOf": [{}, { "type": "null" }] },
            "rest": { "type": "object", "additionalProperties": {} },
        });
        assert_eq!(
            json!(Value::schema_of::<Tree>()),
            json!({ "title": "Tree", "type": "object", "properties": properties })
        );
    }
}
