//! Puts tool calls together from the pieces in which they are streamed.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::failure::Failure;
use crate::live::CallPiece;
use crate::message::ToolCall;

/// Far more than any model asks for at once. It bounds the search for a piece's call.
const MAX_CALLS: usize = 1024;

/// A piece of a call. What the server left out is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece<'a> {
    pub index: Option<i64>,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

#[derive(Default)]
pub(super) struct Call {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
    /// Whether the arguments came with the name, as a stand-in for any that are streamed later.
    is_provisional: bool,
    /// How many bytes of the arguments have been passed on, once the call has been announced.
    passed_on: Option<usize>,
    /// Gemini's signature of the call.
    pub signature: Option<String>,
    /// Whatever else a chat server wants back with the call.
    pub extra_content: Option<Value>,
}

#[derive(Default)]
pub(super) struct Calls {
    list: Vec<Call>,
    bytes: usize,
}

impl Calls {
    /// Starts a call, for protocols that say where one starts.
    pub fn begin(&mut self, piece: Piece<'_>) -> Result<&mut Call, Failure> {
        if self.list.len() == MAX_CALLS {
            return Err(Failure::unreadable(format_args!(
                "it has over {MAX_CALLS} tool calls"
            )));
        }
        self.bytes += piece.id.len() + piece.name.len() + piece.arguments.len();
        Ok(self.list.push_mut(Call {
            index: piece.index,
            id: piece.id.to_owned(),
            name: piece.name.to_owned(),
            arguments: piece.arguments.to_owned(),
            is_provisional: true,
            ..Call::default()
        }))
    }

    /// Adds to the arguments of the latest call with this index, or else of the latest call.
    pub fn extend(&mut self, index: Option<i64>, arguments: &str) {
        self.bytes += arguments.len();
        if let Some(at) = self.at_index(index).or(self.list.len().checked_sub(1)) {
            self.list[at].extend(arguments);
        }
    }

    /// Takes the whole of a call, which replaces any pieces of it that came before.
    pub fn settle(&mut self, whole: Piece<'_>) -> Result<usize, Failure> {
        let is_same = |call: &Call| {
            call.index == whole.index || !call.is_whole() || call.is_repeated_by(whole)
        };
        let by_id = self.with_id(whole).filter(|&at| is_same(&self.list[at]));
        let by_index = || {
            self.at_index(whole.index)
                .filter(|&at| self.list[at].id.is_empty())
        };
        let Some(at) = by_id.or_else(by_index) else {
            self.begin(whole)?;
            return Ok(self.list.len() - 1);
        };
        let call = &mut self.list[at];
        if !whole.arguments.is_empty() {
            self.bytes += whole.arguments.len().saturating_sub(call.arguments.len());
            whole.arguments.clone_into(&mut call.arguments);
        }
        call.identify(whole);
        Ok(at)
    }

    /// Takes a piece of a chat completion, which does not say whether it starts a call. Servers count
    /// from 0, from 1, not at all, or give every call one index, and some leave out or repeat ids.
    pub fn add(&mut self, piece: Piece<'_>) -> Result<&mut Call, Failure> {
        let is_bare = piece.id.is_empty() && piece.name.is_empty();
        let unfinished = || {
            self.list
                .len()
                .checked_sub(1)
                .filter(|&last| is_bare && !self.list[last].is_whole())
        };
        let nearest = self
            .with_id(piece)
            .or_else(|| self.at_index(piece.index))
            .or_else(unfinished);
        let at = match nearest {
            Some(at) if self.list[at].is_repeated_by(piece) => return Ok(&mut self.list[at]),
            Some(at) if !self.list[at].is_followed_by(piece) => at,
            _ => {
                let call = self.begin(piece)?;
                call.is_provisional = piece.arguments == "{}";
                return Ok(call);
            }
        };
        self.bytes += piece.arguments.len();
        let call = &mut self.list[at];
        if !call.name.is_empty() && call.name != piece.name {
            self.bytes += piece.name.len();
            call.name.push_str(piece.name);
        }
        call.identify(piece);
        call.extend(piece.arguments);
        Ok(call)
    }

    fn with_id(&self, piece: Piece<'_>) -> Option<usize> {
        let has_id = |call: &Call| !piece.id.is_empty() && call.id == piece.id;
        let exact = self
            .list
            .iter()
            .rposition(|call| has_id(call) && call.index == piece.index);
        exact.or_else(|| self.list.iter().rposition(has_id))
    }

    fn at_index(&self, index: Option<i64>) -> Option<usize> {
        self.list
            .iter()
            .rposition(|call| index.is_none() || call.index == index)
    }

    /// What has come since the last time, up to the first call that lacks its id or its name. A server may
    /// still replace these pieces, so the finished reply is what counts.
    pub fn news(&mut self) -> Vec<CallPiece> {
        let known = |call: &&mut Call| !call.id.is_empty() && !call.name.is_empty();
        let calls = self.list.iter_mut().take_while(known).enumerate();
        let pieces = calls.filter_map(|(index, call)| {
            let firm = if call.is_provisional {
                ""
            } else {
                &call.arguments
            };
            let arguments = firm.get(call.passed_on.unwrap_or(0)..)?;
            let is_news = call.passed_on.replace(firm.len()) != Some(firm.len());
            is_news.then(|| CallPiece {
                index,
                id: call.id.clone(),
                name: call.name.clone(),
                arguments: arguments.to_owned(),
            })
        });
        pieces.collect()
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.list.iter().any(|call| call.id == id)
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes the `extra_content` of each call that [`finish`](Self::finish) will return.
    pub fn take_extra_content(&mut self) -> Vec<Option<Value>> {
        let named = self.list.iter_mut().filter(|call| !call.name.is_empty());
        named.map(|call| call.extra_content.take()).collect()
    }

    pub fn finish(self, is_cut: bool) -> Result<Vec<ToolCall>, Failure> {
        let (named, nameless): (Vec<_>, Vec<_>) = self
            .list
            .into_iter()
            .partition(|call| !call.name.is_empty());
        if !is_cut
            && nameless
                .iter()
                .any(|call| !matches!(call.arguments.trim(), "" | "{}"))
        {
            return Err(Failure::unreadable("a tool call has no name"));
        }
        Ok(named.into_iter().map(|call| call.finish(is_cut)).collect())
    }
}

impl Call {
    fn identify(&mut self, piece: Piece<'_>) {
        for (own, given) in [(&mut self.id, piece.id), (&mut self.name, piece.name)] {
            if own.is_empty() {
                own.push_str(given);
            }
        }
    }

    fn extend(&mut self, arguments: &str) {
        if !arguments.trim().is_empty() && std::mem::take(&mut self.is_provisional) {
            self.arguments.clear();
        }
        self.arguments.push_str(arguments);
    }

    fn is_whole(&self) -> bool {
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }

    /// Some servers send all of a call once more, after its pieces.
    fn is_repeated_by(&self, piece: Piece<'_>) -> bool {
        let parse = |text| serde_json::from_str::<Value>(text).ok();
        !self.id.is_empty()
            && ["", &self.id].contains(&piece.id)
            && ["", &self.name].contains(&piece.name)
            && opens(piece)
            && self.is_whole()
            && parse(piece.arguments) == parse(&self.arguments)
    }

    /// Whether `piece`, which is nearest to this call, starts another.
    fn is_followed_by(&self, piece: Piece<'_>) -> bool {
        let is_header = piece.arguments.is_empty();
        let has_new_id = !piece.id.is_empty() && !self.id.is_empty() && piece.id != self.id;
        if piece.name.is_empty() || self.name.is_empty() {
            return has_new_id && (is_header || opens(piece)) && self.is_whole();
        }
        if piece.name != self.name {
            let is_rest_of_name =
                self.arguments.is_empty() && !self.id.is_empty() && piece.id.is_empty();
            return !is_rest_of_name;
        }
        if has_new_id {
            return is_header || opens(piece);
        }
        if piece.index.is_some() && piece.index != self.index {
            return is_header || opens(piece);
        }
        if self.id.is_empty() {
            return (is_header || opens(piece)) && self.is_whole();
        }
        opens(piece) && !self.is_provisional && self.is_whole()
    }

    fn finish(self, is_cut: bool) -> ToolCall {
        let arguments = match serde_json::from_str(&self.arguments) {
            Ok(arguments) => arguments,
            Err(_) if self.arguments.trim().is_empty() && !is_cut => json!({}),
            Err(_) => Value::String(self.arguments),
        };
        let mut call = ToolCall::new(self.name, arguments).with_id(self.id);
        call.signatures = self.signature.map(|signature| vec![signature]);
        call
    }
}

fn opens(piece: Piece<'_>) -> bool {
    piece.arguments.trim_start().starts_with('{')
}
