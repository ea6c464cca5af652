//! An HTTP server on the loopback interface that gives set answers, byte for byte.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use graph_agents::{Model, ModelError, Provider, ProviderBuilder, Request};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

#[derive(Clone)]
pub struct Answer {
    bytes: Vec<u8>,
    later: Option<String>,
    hang: bool,
}

impl Answer {
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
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

    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::status(200, "content-type: text/event-stream\r\n", sse(events))
    }

    /// A success whose body reaches the client in exactly these pieces.
    pub fn pieces<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut answer = Self::status(200, "transfer-encoding: chunked\r\n", "");
        for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
            answer
                .bytes
                .extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
        }
        answer.then("0\r\n\r\n")
    }

    /// A refusal of the request, in OpenAI's form.
    pub fn refusal(message: &str) -> Self {
        Self::status(
            400,
            "",
            json!({ "error": { "type": "invalid_request_error", "message": message } }),
        )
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
        self.bytes.extend(bytes.as_bytes());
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

/// Server-sent events, each named by its `type` if it has one.
pub fn sse(events: impl IntoIterator<Item = Value>) -> String {
    let event = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.into_iter().map(event).collect()
}

/// A frame of Amazon's event stream. `kind` is `event` or `exception`.
pub fn amazon_frame(kind: &str, name: &str, payload: &Value) -> Vec<u8> {
    let header = |name: &str, value: &str| {
        [
            &[name.len() as u8],
            name.as_bytes(),
            &[7, 0, value.len() as u8],
            value.as_bytes(),
        ]
        .concat()
    };
    let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let timestamp = [&b"\x05:date\x08"[..], &[0; 8]].concat();
    let headers = [
        timestamp,
        header(":message-type", kind),
        header(&format!(":{kind}-type"), name),
    ]
    .concat();
    let payload = payload.to_string().into_bytes();
    let lengths = [16 + headers.len() + payload.len(), headers.len()];
    let prelude = sealed(lengths.map(|length| (length as u32).to_be_bytes()).concat());
    sealed([prelude, headers, payload].concat())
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
        let mut answers = Vec::from_iter(answers).into_iter();
        let surplus = || Answer::status(418, "", "the mock has no more answers");
        Self::listen(move |_| answers.next().unwrap_or_else(surplus), tls).await
    }

    /// A server that chooses each answer by the request.
    pub async fn judge(answer: impl FnMut(&Received) -> Answer + Send + 'static) -> Self {
        Self::listen(answer, None).await
    }

    async fn listen(
        mut answer: impl FnMut(&Received) -> Answer + Send + 'static,
        tls: Option<TlsAcceptor>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/v1", listener.local_addr().unwrap());
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = received.clone();
        let server = tokio::spawn(async move {
            let mut hanging = Vec::new();
            loop {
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
                let answer = answer(&request);
                log.lock().unwrap().push(request);
                // A client may leave before the end.
                let _ = socket.write_all(&answer.bytes).await;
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

/// The body of the request that the model `name` sends.
pub async fn sent(name: &str, request: impl Into<Request>) -> Value {
    let mock = Mock::start([]).await;
    mock.model(name).chat(&(), request).await.unwrap_err();
    mock.received().remove(0).body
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
