//! One model at one server, and one attempt at a reply from it.

use serde_json::Value;

use super::catalog::Service;
use super::failure::Failure;
use super::history::{History, Replay, Rules};
use super::quirks::{self, Known, Quirk, Quirks};
use super::server::Server;
use super::wire::{Ask, Recipient, Wire};
use super::{names, stream};
use crate::message::Message;
use crate::message::reasoning::Reasoning;
use crate::model::{ModelError, ModelErrorKind, Request, Tokens, excerpt};

pub(super) struct Target {
    /// The name as the user wrote it.
    pub name: String,
    /// The name as the server knows it.
    pub model: String,
    pub service: Service,
    /// An address that the environment should have given is missed only once the model is used.
    pub server: Result<Server, ModelError>,
    pub quirks: Known,
    pub extra_body: Vec<Value>,
    pub caches_prompts: bool,
    /// What is struck from every error.
    pub secrets: Vec<String>,
}

/// A request, in the form that a server with certain quirks takes.
struct Form {
    quirks: Quirks,
    body: Value,
    /// What is stored with the reply, so that its reasoning comes back only here.
    stamp: Reasoning,
}

impl Target {
    pub async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, Failure> {
        let server = self
            .server
            .as_ref()
            .map_err(|error| Failure::new(error.kind(), error.to_string()))?;
        (self.recipient().check(&request.messages))
            .map_err(|refusal| Failure::new(ModelErrorKind::Setup, refusal))?;
        let (wire, origin) = (self.service.wire, self.origin(server));
        let route = wire.route(&self.model);
        let mut form = self.form(request, origin, self.quirks.get());
        let mut learnt = Quirks::NONE;
        // Each further turn adds a quirk, so the loop ends.
        loop {
            let read = match server.post(&route, &form.body).await {
                Ok(body) => {
                    stream::read(body, wire.frames(), wire.reader(form.quirks), tokens).await
                }
                Err(failure) => Err(failure),
            };
            let failure = match read {
                Ok(draft) => {
                    self.quirks.learn(learnt);
                    return draft.finish(form.stamp);
                }
                Err(failure) => failure,
            };
            let remedies = failure
                .complaint
                .iter()
                .flat_map(|complaint| quirks::remedies(complaint));
            let mut forms = remedies.map(|remedy| {
                (
                    remedy,
                    self.form(request, origin, form.quirks.with(remedy.quirk)),
                )
            });
            let Some((remedy, other)) = forms.find(|(_, other)| other.body != form.body) else {
                drop(forms);
                return Err(failure);
            };
            tracing::debug!(refusal = %self.redacted(&failure.message), "asking a model again in another form");
            if remedy.lasts {
                learnt = learnt.with(remedy.quirk);
            }
            form = other;
        }
    }

    fn recipient(&self) -> Recipient<'_> {
        Recipient {
            wire: self.service.wire,
            prefix: self.service.prefix,
            model: &self.model,
        }
    }

    fn form(&self, request: &Request, origin: u32, quirks: Quirks) -> Form {
        let wire = self.service.wire;
        let is_claude = wire == Wire::Anthropic || names::is_claude(&self.model);
        let replay = if quirks.has(Quirk::NoReplay) {
            Replay::Never
        } else if is_claude && !quirks.has(Quirk::WantsReasoning) {
            Replay::InContext
        } else {
            Replay::Always
        };
        let provider = self.service.label;
        let history = History::new(
            request,
            &Rules {
                provider,
                origin,
                ids: wire.id_rule(quirks),
                replay,
                takes_files_within: &|result| self.recipient().takes_within(result),
            },
        );
        let mut body = wire.body(&Ask {
            model: &self.model,
            request,
            history: &history,
            quirks,
            caches_prompts: self.caches_prompts,
        });
        self.extra_body
            .iter()
            .for_each(|patch| merge(&mut body, patch));
        let stamp = Reasoning {
            provider: provider.to_owned(),
            parts: Vec::new(),
            origin: Some(origin),
            context: history.context,
            places: Vec::new(),
            afresh: replay == Replay::Never,
        };
        Form {
            quirks,
            body,
            stamp,
        }
    }

    /// Tells this provider from others, without holding a URL. It is stored, so its method must not change.
    fn origin(&self, server: &Server) -> u32 {
        let (base, family) = (&server.base, names::family(&self.model));
        let (host, route) = (
            base.origin().ascii_serialization(),
            self.service.wire.route(family),
        );
        crc32fast::hash(format!("{host}{}{route} {family}", base.path()).as_bytes())
    }

    pub fn error(&self, failure: Failure) -> ModelError {
        let message = format!("model `{}`: {}", self.name, self.redacted(&failure.message));
        let error = ModelError::new(failure.kind, message);
        failure
            .wait
            .into_iter()
            .fold(error, ModelError::with_retry_after)
    }

    fn redacted(&self, message: &str) -> String {
        let redact = |text: String, secret: &String| text.replace(secret, "[redacted]");
        excerpt(&self.secrets.iter().fold(message.to_owned(), redact))
    }
}

/// Applies a JSON merge patch, as RFC 7386 defines it.
fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else {
        return target.clone_from(patch);
    };
    let mut fields = match target.take() {
        Value::Object(fields) => fields,
        _ => serde_json::Map::new(),
    };
    for (key, value) in patch {
        if value.is_null() {
            fields.shift_remove(key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), value);
        }
    }
    *target = Value::Object(fields);
}

#[cfg(test)]
mod tests {
    use crate::provider::quirks::Quirks;
    use crate::{Message, Provider, Request, ToolCall, ToolSpec, json};

    /// If these changed, the reasoning in users' stored threads would no longer be sent.
    #[test]
    fn the_stored_checksums_stay_the_same() {
        let url = "http://user:password@127.0.0.1:1/v1?key=secret";
        let target = Provider::builder("anthropic::claude-opus-5")
            .url(url)
            .key("k")
            .build()
            .unwrap()
            .0;
        let call = ToolCall::new("clock", json!({})).with_id("c1");
        let request = Request::from("Time?")
            .with_prompt("Be brief.")
            .with_tool(&ToolSpec::new(
                "clock",
                "Tells the time.",
                json!({ "b": 2, "a": 1 }),
            ))
            .with_message(Message::assistant("").with_call(call.clone()))
            .with_message(Message::tool_result(&call, "noon"));
        let origin = target.origin(target.server.as_ref().unwrap());
        assert_eq!(
            json!(target.form(&request, origin, Quirks::NONE).stamp),
            json!({ "provider": "anthropic", "parts": [], "origin": 2297739456_u32, "context": 2231426327_u32 })
        );
    }
}
