//! An HTTP server on the loopback interface that gives set answers, byte for byte.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use graph_agents::{Model, ModelError, Provider, ProviderBuilder};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

#[derive(Clone)]
pub struct Answer {
    bytes: String,
    later: Option<String>,
    hang: bool,
}

impl Answer {
    pub fn raw(bytes: impl Into<String>) -> Self {
        Self {
            bytes: bytes.into(),
            later: None,
            hang: false,
        }
    }

    /// Each of `headers` ends in CRLF.
    pub fn status(status: u16, headers: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::raw(format!(
            "HTTP/1.1 {status} Mock\r\nconnection: close\r\n{headers}\r\n{body}"
        ))
    }

    /// Server-sent events, each named by its `type` if it has one.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let event = |event: Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let body: String = events.into_iter().map(event).collect();
        Self::status(200, "content-type: text/event-stream\r\n", body)
    }

    /// The start of an OpenAI stream.
    pub fn words(words: &[&str]) -> Self {
        Self::events(words.iter().map(|word| delta(json!({ "content": word }))))
    }

    /// A whole OpenAI stream.
    pub fn text(words: &[&str]) -> Self {
        Self::words(words).finish("stop")
    }

    /// A whole OpenAI stream with one call, whose arguments come in these pieces.
    pub fn call(name: &str, pieces: &[&str]) -> Self {
        let call = |call| delta(json!({ "tool_calls": [call] }));
        let first = call(json!({ "index": 0, "id": "c1", "function": { "name": name } }));
        let rest = pieces
            .iter()
            .map(|piece| call(json!({ "index": 0, "function": { "arguments": piece } })));
        Self::events([first].into_iter().chain(rest)).finish("tool_calls")
    }

    pub fn finish(self, reason: &str) -> Self {
        let last = json!({ "choices": [{ "delta": {}, "finish_reason": reason }] });
        let usage =
            json!({ "choices": [], "usage": { "prompt_tokens": 7, "completion_tokens": 2 } });
        self.then(&format!(
            "data: {last}\n\ndata: {usage}\n\ndata: [DONE]\n\n"
        ))
    }

    pub fn then(mut self, bytes: &str) -> Self {
        self.bytes.push_str(bytes);
        self
    }

    /// Sends these bytes after a pause.
    pub fn later(mut self, bytes: impl Into<String>) -> Self {
        self.later = Some(bytes.into());
        self
    }

    pub fn then_hang(mut self) -> Self {
        self.hang = true;
        self
    }
}

pub fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

/// The `response` of an event in OpenAI's Responses protocol.
pub fn response(status: &str, mut fields: Value) -> Value {
    for (key, value) in [("id", "r1"), ("model", "m"), ("status", status)] {
        fields[key] = value.into();
    }
    fields["output"] = json!([]);
    fields
}

#[derive(Clone)]
pub struct Received {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

pub struct Mock {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    server: JoinHandle<()>,
}

impl Mock {
    pub async fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self::serve(answers, None).await
    }

    pub async fn serve(
        answers: impl IntoIterator<Item = Answer>,
        tls: Option<TlsAcceptor>,
    ) -> Self {
        let answers: Vec<_> = answers.into_iter().collect();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/v1", listener.local_addr().unwrap());
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = received.clone();
        let server = tokio::spawn(async move {
            let surplus = Answer::status(418, "", "the mock has no more answers");
            let mut hanging = Vec::new();
            for answer in answers.into_iter().chain(std::iter::repeat(surplus)) {
                let socket = listener.accept().await.unwrap().0;
                let socket: Box<dyn Socket> = match &tls {
                    None => Box::new(socket),
                    Some(tls) => match tls.accept(socket).await {
                        Ok(socket) => Box::new(socket),
                        Err(_) => continue,
                    },
                };
                let mut socket = BufReader::new(socket);
                let request = read(&mut socket).await;
                log.lock().unwrap().push(request);
                // A client may leave before the end.
                let _ = socket.write_all(answer.bytes.as_bytes()).await;
                if let Some(later) = answer.later {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    let _ = socket.write_all(later.as_bytes()).await;
                }
                if answer.hang {
                    hanging.push(socket);
                } else {
                    let _ = socket.shutdown().await;
                }
            }
        });
        Self {
            url,
            received,
            server,
        }
    }

    pub fn provider(&self, name: &str) -> ProviderBuilder {
        Provider::builder(name).url(&self.url)
    }

    /// A model that makes three attempts, with hardly a wait between them.
    pub fn model(&self, name: &str) -> Model {
        let model = Model::new(self.provider(name).build().unwrap());
        model.attempts(3).backoff(Duration::from_millis(1))
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// The error of one attempt by the model `name`, at a server that gives this answer.
pub async fn first_error(name: &str, answer: Answer) -> ModelError {
    let mock = Mock::start([answer]).await;
    mock.model(name)
        .attempts(1)
        .chat(&(), "Hi")
        .await
        .unwrap_err()
}

async fn read(socket: &mut BufReader<Box<dyn Socket>>) -> Received {
    let mut head = String::new();
    while socket.read_line(&mut head).await.unwrap() > 2 {}
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap().parse().unwrap()];
    socket.read_exact(&mut body).await.unwrap();
    Received {
        head,
        body: serde_json::from_slice(&body).unwrap(),
    }
}
