//! Structured output.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Model, ModelError, ModelErrorKind, Request, excerpt, find_json};
use crate::schema::{parse, schema_of, sorted};
use crate::{AgentEvent, Listener, Message, Role, Usage};

/// Providers take only an object as the root of a schema, so any other type goes inside one.
#[derive(JsonSchema)]
#[schemars(rename = "Reply", description = "")]
struct Wrapped<T> {
    #[expect(dead_code, reason = "only its schema is used")]
    value: T,
}

impl Model {
    /// Asks for a value of type `T`, whose schema and doc comments tell the model what to write.
    ///
    /// The JSON may stand in a Markdown fence or in prose, but not in the model's reasoning. An
    /// invalid reply goes back to the model with the error,
    /// [twice](Self::corrections) at most, and then the call fails.
    ///
    /// ```
    /// use graph_agents::{JsonSchema, Model, testing::ScriptedModel};
    ///
    /// #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    /// enum Mood { Glad, Cross }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), graph_agents::ModelError> {
    /// let model = Model::new(ScriptedModel::new([r#"I'd say {"value": "Cross"}."#]));
    /// let mood: Mood = model.extract(&(), "It broke again!").await?;
    /// assert_eq!(mood, Mood::Cross);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`chat`](Self::chat), and [`InvalidReply`](ModelErrorKind::InvalidReply) once the
    /// corrections have run out.
    pub async fn extract<T: DeserializeOwned + JsonSchema>(
        &self,
        events: &impl Listener,
        request: impl Into<Request>,
    ) -> Result<T, ModelError> {
        Ok(self.extract_with_usage(events, request).await?.0)
    }

    /// [`extract`](Self::extract), and what all of its replies cost.
    ///
    /// # Errors
    ///
    /// Those of [`extract`](Self::extract).
    pub async fn extract_with_usage<T: DeserializeOwned + JsonSchema>(
        &self,
        events: &impl Listener,
        request: impl Into<Request>,
    ) -> Result<(T, Usage), ModelError> {
        let schema = schema_of::<T>();
        let wrapped = schema["type"] != "object" || schema.get("anyOf").is_some();
        let schema = if wrapped {
            schema_of::<Wrapped<T>>()
        } else {
            schema
        };
        let read = |json: &Value| match json.as_object() {
            Some(fields) if wrapped && fields.len() == 1 && fields.contains_key("value") => {
                parse(&json["value"])
            }
            // serde would fill a struct from any list that the prose happens to hold.
            None if !wrapped => Err("expected a JSON object".to_owned()),
            _ => parse(json),
        };
        let send = |request| self.send(events, request);
        self.ask_until_valid(events, with_schema(request.into(), schema), send, read)
            .await
    }

    /// Asks through `send` until `read` accepts the reply's JSON.
    pub(crate) async fn ask_until_valid<
        T,
        E: From<ModelError>,
        F: Future<Output = Result<Message, E>>,
    >(
        &self,
        events: &dyn Listener,
        mut request: Request,
        send: impl Fn(Request) -> F,
        read: impl Fn(&Value) -> Result<T, String>,
    ) -> Result<(T, Usage), E> {
        let (mut corrections, mut usage) = (0, Usage::default());
        loop {
            let reply = send(request.clone()).await?;
            usage += reply.usage();
            let mut fault = match find_json::sole_answer(&reply, &read) {
                Ok(value) => return Ok((value, usage)),
                Err(fault) => excerpt(&fault),
            };
            if reply.is_truncated() {
                fault.push_str(", and it was cut off at the limit of tokens");
            }
            if corrections == self.corrections {
                let text = excerpt(reply.text());
                let message = format!("the model's reply is invalid: {fault}; it was {text:?}");
                let error = ModelError::new(ModelErrorKind::InvalidReply, message);
                return Err(error.after(corrections + 1).into());
            }
            corrections += 1;
            let reason = format!("That reply is invalid: {fault}.");
            request.messages.push(Message::assistant(reply.text()));
            request.messages.push(Message::user(format!(
                "{reason} Reply with corrected JSON only."
            )));
            events.hear(AgentEvent::Restart { reason }).await;
        }
    }
}

/// States the schema in the prompt too: some servers ignore it, and others only constrain sampling.
pub(crate) fn with_schema(mut request: Request, schema: Value) -> Request {
    let rule = format!(
        "Reply with one JSON object that fits this schema:\n{}",
        sorted(&schema)
    );
    request.schema = Some(schema);
    match request
        .messages
        .first_mut()
        .filter(|first| first.role() == Role::System)
    {
        Some(prompt) => *prompt = Message::system(format!("{}\n\n{rule}", prompt.text())),
        None => request = request.with_prompt(rule),
    }
    request
}
