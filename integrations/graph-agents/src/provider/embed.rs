//! Embeddings from a provider.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::address::variable;
use super::failure::Failure;
use super::server::Server;
use super::wire::Wire;
use super::{Provider, Target};
use crate::model::{ModelError, ModelErrorKind};

/// The most texts in one request. Several servers refuse more.
const BATCH: usize = 32;
const MAX_REPLY_BYTES: usize = 16 << 20;
/// The waits before the second and later attempts, unless the server asks for longer ones.
const WAITS: [Duration; 3] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
];
const LONGEST_WAIT: Duration = Duration::from_secs(120);

impl Provider {
    /// The embedding model that `GRAPH_EMBEDDING_MODEL` names, or `None` if that is not set.
    /// `GRAPH_EMBEDDING_MODEL_URL` and `GRAPH_EMBEDDING_MODEL_KEY` set its URL and key.
    ///
    /// # Errors
    ///
    /// Those of [`from_env`](Self::from_env), and a provider that gives no embeddings.
    pub fn embeddings_from_env() -> Result<Option<Self>, ModelError> {
        let url = variable("GRAPH_EMBEDDING_MODEL_URL")?;
        let mut builder = match variable("GRAPH_EMBEDDING_MODEL")? {
            Some(model) => Self::builder(model),
            None if url.is_none() => return Ok(None),
            None => {
                return Err(ModelError::setup(
                    "GRAPH_EMBEDDING_MODEL_URL is set, so set GRAPH_EMBEDDING_MODEL to a model's name",
                ));
            }
        };
        if let Some(url) = url {
            builder = builder.url(url);
        }
        if let Some(key) = variable("GRAPH_EMBEDDING_MODEL_KEY")? {
            builder = builder.key(key);
        }
        let provider = builder.build()?;
        Format::of(&provider.0).map_err(|failure| provider.0.error(failure))?;
        Ok(Some(provider))
    }

    /// A vector for each text, in order, from OpenAI, Azure, Gemini or a server that speaks like
    /// OpenAI, such as llama.cpp or Ollama.
    ///
    /// It sends 32 texts at a time, and makes up to four attempts after a
    /// [transient](ModelError::is_transient) error. The fields of the
    /// [extra body](super::ProviderBuilder::extra_body) go with each request, or at Gemini with each text.
    ///
    /// ```no_run
    /// # async fn embed() -> Result<(), graph_agents::ModelError> {
    /// let provider = graph_agents::Provider::new("text-embedding-3-small")?;
    /// let vectors = provider.embed(&["a red bicycle", "a green door"]).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Setup`](ModelErrorKind::Setup) for any other provider, [`InvalidReply`](ModelErrorKind::InvalidReply)
    /// unless each text gets one vector of the same length, and the errors of a chat.
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            vectors.extend(self.0.embed_patiently(batch).await?);
        }
        let is_sound = |vector: &Vec<f32>| {
            !vector.is_empty()
                && vector.len() == vectors[0].len()
                && vector.iter().all(|number| number.is_finite())
        };
        if !vectors.iter().all(is_sound) {
            let why = "they are empty, of different lengths, or not finite";
            return Err(self.0.error(invalid(why)));
        }
        Ok(vectors)
    }
}

impl Target {
    async fn embed_patiently(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let (mut waits, mut attempt) = (WAITS.into_iter(), 1);
        loop {
            let error = match self.embed_once(texts).await {
                Ok(vectors) => return Ok(vectors),
                Err(failure) => self.error(failure),
            };
            let asked = error.retry_after().unwrap_or_default();
            let may_retry = error.is_transient() && asked <= LONGEST_WAIT;
            let Some(wait) = waits.next().filter(|_| may_retry) else {
                return Err(error.after(attempt));
            };
            tracing::warn!(%error, attempt, "retrying a request for embeddings");
            tokio::time::sleep(wait.max(asked)).await;
            attempt += 1;
        }
    }

    async fn embed_once(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Failure> {
        let format = Format::of(self)?;
        let server = self.server.as_ref();
        let server = server.map_err(|error| Failure::new(error.kind(), error.to_string()))?;
        let (route, body) = format.request(self, texts);
        let reply = whole_reply(server, &route, &body).await?;
        let vectors = format.read(&reply)?;
        if vectors.len() != texts.len() {
            let (got, sent) = (vectors.len(), texts.len());
            return Err(invalid(format!("there are {got} for {sent} texts")));
        }
        Ok(vectors)
    }
}

#[derive(Clone, Copy)]
enum Format {
    OpenAi,
    Gemini,
}

#[derive(Deserialize)]
struct Embedding {
    index: Option<usize>,
    #[serde(alias = "values")]
    embedding: Vec<f32>,
}

impl Format {
    fn of(target: &Target) -> Result<Self, Failure> {
        match target.service.wire {
            Wire::Chat | Wire::Responses => Ok(Self::OpenAi),
            Wire::Gemini | Wire::Interactions => Ok(Self::Gemini),
            _ => Err(Failure::new(
                ModelErrorKind::Setup,
                format!(
                    "embeddings are not available from `{}`; use OpenAI, Azure, Gemini, or a server \
                     that speaks like OpenAI, such as Ollama or llama.cpp",
                    target.service.label
                ),
            )),
        }
    }

    /// The route and the body.
    fn request(self, target: &Target, texts: &[&str]) -> (String, Value) {
        let extended = |mut body: Value| {
            let extras = target.extra_body.iter().filter_map(Value::as_object);
            if let Some(fields) = body.as_object_mut() {
                fields.extend(extras.flatten().map(|(k, v)| (k.clone(), v.clone())));
                fields.retain(|_, value| !value.is_null());
            }
            body
        };
        match self {
            Self::OpenAi => {
                let body = json!({ "model": target.model, "input": texts });
                ("embeddings".into(), extended(body))
            }
            Self::Gemini => {
                let model = target.model.trim_start_matches("models/");
                // The route for a chat has the model's name with the right escapes.
                let chat = Wire::Gemini.route(model);
                let path = chat.rsplit_once(':').map_or(&*chat, |(path, _)| path);
                let request = |text| {
                    let content = json!({ "parts": [{ "text": text }] });
                    extended(json!({ "model": format!("models/{model}"), "content": content }))
                };
                let requests: Vec<_> = texts.iter().map(request).collect();
                let body = json!({ "requests": requests });
                (format!("{path}:batchEmbedContents"), body)
            }
        }
    }

    fn read(self, reply: &[u8]) -> Result<Vec<Vec<f32>>, Failure> {
        let reply: Value = serde_json::from_slice(reply).map_err(invalid)?;
        // Some gateways answer a failure with the status 200.
        if !reply["error"].is_null() {
            return Err(Failure::reported_as(&reply));
        }
        let field = match self {
            Self::OpenAi => "data",
            Self::Gemini => "embeddings",
        };
        let list = reply.get(field);
        let list = list.ok_or_else(|| invalid(format!("the reply has no `{field}`")))?;
        let mut list = Vec::<Embedding>::deserialize(list).map_err(invalid)?;
        // A server may leave out an index of zero, or every index.
        list.sort_by_key(|item| item.index);
        let is_misplaced = |(at, item): (_, &Embedding)| item.index.is_some_and(|i| i != at);
        if list.iter().enumerate().any(is_misplaced) {
            return Err(invalid("their indexes are not those of the texts"));
        }
        Ok(list.into_iter().map(|item| item.embedding).collect())
    }
}

async fn whole_reply(server: &Server, route: &str, body: &Value) -> Result<Vec<u8>, Failure> {
    let mut response = server.post(route, body).await?;
    let mut reply = Vec::new();
    while let Some(bytes) = response.next().await? {
        reply.extend_from_slice(bytes.as_ref());
        if reply.len() > MAX_REPLY_BYTES {
            return Err(Failure::too_long());
        }
    }
    Ok(reply)
}

fn invalid(why: impl std::fmt::Display) -> Failure {
    let message = format!("the embeddings cannot be read: {why}");
    Failure::new(ModelErrorKind::InvalidReply, message)
}
