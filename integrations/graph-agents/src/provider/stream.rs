//! Reads a response to its end, and passes on its text and its calls as they come.

use super::draft::Draft;
use super::failure::Failure;
use super::frames::{Event, Frames};
use super::server::{Body, MAX_ERROR_BYTES};
use super::wire::Reader;
use crate::model::{ModelErrorKind, Tokens};

/// The last event of a chat completion, which gateways add to other formats too.
const DONE: &str = "[DONE]";

pub(super) async fn read(
    mut body: Body,
    mut frames: Frames,
    reader: Box<dyn Reader>,
    tokens: Tokens<'_>,
) -> Result<Draft, Failure> {
    let mut stream = Stream {
        reader,
        draft: Draft::default(),
        tokens,
    };
    // The start of the body is kept until it proves to be a stream.
    let mut opening = Some(Vec::new());
    while let Some(chunk) = body.next().await? {
        let mut bytes = chunk.as_ref();
        while let Some(event) = frames.next(&mut bytes)? {
            opening = None;
            stream.take(&event).await?;
            if stream.draft.is_closed {
                return Ok(stream.finish());
            }
        }
        if let Some(opening) = opening
            .as_mut()
            .filter(|opening| opening.len() < MAX_ERROR_BYTES)
        {
            opening.extend_from_slice(chunk.as_ref());
        }
    }
    match frames.rest()? {
        Some(event) if is_whole(&event) => stream.take(&event).await?,
        Some(_) => return Err(Failure::cut_short()),
        None => opening
            .as_deref()
            .and_then(not_a_stream)
            .map_or(Ok(()), Err)?,
    }
    Ok(stream.finish())
}

struct Stream<'a> {
    reader: Box<dyn Reader>,
    draft: Draft,
    tokens: Tokens<'a>,
}

impl Stream<'_> {
    async fn take(&mut self, event: &Event) -> Result<(), Failure> {
        let sent = self.draft.text.len();
        let read = match &*event.name {
            "error" => Err(Failure::reported(&event.data)),
            "ping" => Ok(()),
            _ if event.data.trim().is_empty() => Ok(()),
            _ if event.data.trim() == DONE => {
                self.draft.is_closed = true;
                Ok(())
            }
            _ => self.reader.read(event, &mut self.draft),
        };
        if let Err(mut failure) = read {
            // Asking again in another form would repeat the text that has been passed on.
            failure.complaint.take_if(|_| sent > 0);
            return Err(failure);
        }
        self.draft.check_size()?;
        self.tokens.send(&self.draft.text[sent..]).await;
        for piece in self.draft.calls.news() {
            self.tokens.0.__hear_call(piece).await;
        }
        Ok(())
    }

    fn finish(mut self) -> Draft {
        self.reader.finish(&mut self.draft);
        self.draft
    }
}

/// Whether an event that the stream ended in is all there.
fn is_whole(event: &Event) -> bool {
    matches!(event.data.trim(), "" | DONE)
        || serde_json::from_str::<serde::de::IgnoredAny>(&event.data).is_ok()
}

/// Some gateways answer a failure with the status 200 and a plain body.
fn not_a_stream(body: &[u8]) -> Option<Failure> {
    let text = String::from_utf8_lossy(body);
    match serde_json::from_str::<serde_json::Value>(&text) {
        Ok(json) if !json.get(0).unwrap_or(&json)["error"].is_null() => {
            Some(Failure::reported_as(&json))
        }
        Err(_) if !text.trim_start().starts_with('<') => None,
        _ => Some(Failure::new(
            ModelErrorKind::InvalidReply,
            format!("the response is not a stream of events: {text}"),
        )),
    }
}
