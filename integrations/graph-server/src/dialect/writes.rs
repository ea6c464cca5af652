//! Converts a client's writes to the form that the state's reducers take.

use std::{borrow::Cow, collections::HashMap, mem};

use serde_json::{Value, json};

use super::{
    Dialect,
    inbound::{self, Item},
    new_message_id, outbound,
    shape::Shape,
    wire::{Field, Reducer, Wire},
};
use crate::{
    json::{Fields, OVERWRITE, replacement},
    problem::{Problem, Result},
};

/// The id by which LangGraph removes every message.
const ALL: &str = "__remove_all__";

impl Wire {
    /// Whether input for a field that the state lacks is dropped. Otherwise it is refused.
    pub fn drops_unknown_fields(&self) -> bool {
        self.dialect.either(false, true)
    }

    /// Converts a client's writes to a state whose stored values are `current`.
    pub fn read(&self, mut writes: Fields, current: &Fields) -> Result<Fields> {
        // An alias could be another name for a closed field.
        if let Some(name) = writes
            .keys()
            .find(|name| !self.access.closed.is_empty() && !self.has_field(name))
        {
            return Err(Problem::invalid(format_args!(
                "the state has no field `{name}`"
            )));
        }
        self.access.admit(&mut writes, |name| {
            let mut field = Fields::from_iter([(name.into(), current.get(name)?.clone())]);
            self.show(&mut field, |_| {});
            field.remove(name)
        })?;
        for (name, value) in &mut writes {
            let Some(Field {
                shape: Some(shape),
                reducer,
            }) = self.fields.get(name)
            else {
                continue;
            };
            let stored = current
                .get(name)
                .and_then(Value::as_array)
                .map_or(&[][..], Vec::as_slice);
            let is_list = value.is_array();
            let read = match (replacement(value), shape.is_conversation()) {
                (Some(whole), true) => self.read_replacement(whole, stored),
                (Some(whole), false) => self.read_within(shape, whole),
                (None, true) if *reducer == Reducer::Own && !is_list => {
                    self.read_within(&Shape::Message, value)
                }
                (None, true) => self.read_conversation(value, stored, *reducer),
                (None, false) => self.read_within(shape, value),
            };
            read.map_err(|cause| Problem::invalid(format_args!("field `{name}`: {cause}")))?;
        }
        Ok(writes)
    }

    fn read_item(&self, given: Value) -> Result<Item, String> {
        let mut item = inbound::read(given)?;
        if let Item::Put(message) = &mut item
            && self.dialect.is_live()
            && message["id"].is_null()
        {
            message["id"] = new_message_id().into();
        }
        Ok(item)
    }

    fn read_within(&self, shape: &Shape, value: &mut Value) -> Result<(), String> {
        let mut result = Ok(());
        shape.visit(
            value,
            0,
            &mut |message, _| match self.read_item(message.take()) {
                Ok(Item::Put(read)) => *message = read,
                Ok(Item::Remove(_)) => {
                    result = Err("only a field that is a list of messages takes a removal".into())
                }
                Err(cause) => result = Err(cause),
            },
        );
        result
    }

    /// Reads a list of messages, or one that has no list around it. A message that comes back as it was
    /// shown stands for the stored one, which may hold more than clients see.
    fn read_items(&self, given: Value, stored: &Conversation<'_>) -> Result<Vec<Item>, String> {
        let given = match given {
            Value::Array(items) => items,
            one => vec![one],
        };
        let read = given.into_iter().map(|given| {
            let mut item = self.read_item(given)?;
            if let Item::Put(message) = &mut item
                && let Some(known) = stored
                    .get(message)
                    .filter(|known| self.is_echo(message, known))
            {
                *message = known.clone();
            }
            Ok(item)
        });
        read.collect()
    }

    fn is_echo(&self, given: &Value, stored: &Value) -> bool {
        let has_same = |key| given[key].is_null() || given[key] == stored[key];
        let shown = |message| outbound::message(message, 0);
        self.dialect == Dialect::LangGraph
            && ["name", "artifact"].into_iter().all(has_same)
            && outbound::gist(&shown(given)) == outbound::gist(&shown(stored))
    }

    fn read_replacement(&self, whole: &mut Value, stored: &[Value]) -> Result<(), String> {
        let items = self.read_items(whole.take(), &Conversation::new(stored, self.dialect))?;
        *whole = (items.into_iter().map(Item::into_message)).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn read_conversation(
        &self,
        value: &mut Value,
        stored: &[Value],
        reducer: Reducer,
    ) -> Result<(), String> {
        let mut conversation = Conversation::new(stored, self.dialect);
        let items = self.read_items(value.take(), &conversation)?;
        let is_beyond_reducer = |item: &Item| match item {
            Item::Remove(_) => true,
            Item::Put(_) if self.dialect == Dialect::Native => false,
            Item::Put(message) => {
                let lacks_stored_id = message["id"].as_str().is_some_and(outbound::is_unnamed);
                conversation.get(message).is_some()
                    && (lacks_stored_id || reducer == Reducer::Append)
            }
        };
        *value = if items.iter().any(is_beyond_reducer) {
            items
                .into_iter()
                .try_for_each(|item| conversation.apply(item))?;
            json!({ OVERWRITE: Vec::from_iter(conversation.messages.into_iter().flatten()) })
        } else {
            (items.into_iter().map(Item::into_message)).collect::<Result<_, _>>()?
        };
        Ok(())
    }
}

impl Item {
    fn into_message(self) -> Result<Value, String> {
        match self {
            Self::Put(message) => Ok(message),
            Self::Remove(_) => Err("a list that replaces its field cannot hold a removal".into()),
        }
    }
}

/// A stored list of messages, under the ids that clients know them by.
#[derive(Default)]
struct Conversation<'a> {
    /// A message that has been removed leaves a gap.
    messages: Vec<Option<Cow<'a, Value>>>,
    places: HashMap<String, usize>,
}

impl<'a> Conversation<'a> {
    fn new(stored: &'a [Value], dialect: Dialect) -> Self {
        let mut conversation = Self::default();
        for (place, mut message) in stored.iter().map(Cow::Borrowed).enumerate() {
            if dialect.is_live() && !message["id"].is_string() {
                message.to_mut()["id"] = outbound::id_of(&message, place).into();
            }
            conversation.push(message);
        }
        conversation
    }

    fn push(&mut self, message: Cow<'a, Value>) {
        if let Some(id) = message["id"].as_str() {
            self.places.insert(id.into(), self.messages.len());
        }
        self.messages.push(Some(message));
    }

    fn place(&self, message: &Value) -> Option<usize> {
        self.places.get(message["id"].as_str()?).copied()
    }

    /// The stored message that has the id of `message`.
    fn get(&self, message: &Value) -> Option<&Value> {
        self.messages[self.place(message)?].as_deref()
    }

    fn apply(&mut self, item: Item) -> Result<(), String> {
        match item {
            Item::Put(message) => match self.place(&message) {
                Some(place) => self.messages[place] = Some(Cow::Owned(message)),
                None => self.push(Cow::Owned(message)),
            },
            Item::Remove(id) if id == ALL => drop(mem::take(self)),
            Item::Remove(id) => {
                let place = self
                    .places
                    .get(&id)
                    .ok_or_else(|| format!("there is no message {id:?} to remove"))?;
                self.messages[*place] = None;
            }
        }
        Ok(())
    }
}
