//! Structured output.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::find_json::sole_answer;
use super::format::{Format, with_schema};
use super::{Model, ModelError, ModelErrorKind, Request, excerpt};
use crate::schema::parse;
use crate::{AgentEvent, Listener, Message, Usage};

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
        let format = Format::of::<T>();
        let request = with_schema(request.into(), format.schema.clone());
        let send = |request| self.send(events, request);
        let read =
            |reply: &Message| sole_answer(reply, |json: &Value| parse(format.value_in(json)?));
        self.ask_until_valid(events, request, send, read).await
    }

    /// Asks through `send` until `read` accepts the reply.
    pub(crate) async fn ask_until_valid<
        T,
        E: From<ModelError>,
        F: Future<Output = Result<Message, E>>,
    >(
        &self,
        events: &dyn Listener,
        mut request: Request,
        send: impl Fn(Request) -> F,
        read: impl Fn(&Message) -> Result<T, String>,
    ) -> Result<(T, Usage), E> {
        let (mut corrections, mut usage) = (0, Usage::default());
        loop {
            let reply = send(request.clone()).await?;
            usage += reply.usage();
            let mut fault = match read(&reply) {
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
