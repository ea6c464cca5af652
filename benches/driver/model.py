"""A mock of OpenAI's chat completions. It calls a tool five times, and then streams its answer."""

import json
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

TOOL_CALLS = 5
TOKENS = 1000
# Each token arrives alone, as a real model's does, though far sooner. Below /burst, a reply is one write.
PAUSE_SECONDS = 0.0001


def deltas(messages):
    """Each delta of the reply, with its finish reason."""
    results = sum(message["role"] == "tool" for message in messages)
    yield {"role": "assistant", "content": ""}, None
    if results == TOOL_CALLS:
        yield from [({"content": "word "}, None)] * TOKENS
        yield {}, "stop"
        return
    function = {"name": "weather", "arguments": ""}
    yield {"tool_calls": [{"index": 0, "id": f"call_{results}", "type": "function", "function": function}]}, None
    for piece in ['{"', "city", '":"', "Oslo", '"}']:
        yield {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}, None
    yield {}, "tool_calls"


def chunks(messages):
    """The body of the response, with an HTTP chunk for each event."""
    head = {"id": f"chatcmpl-{len(messages)}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]} for delta, reason in deltas(messages)]
    events.append({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}})
    lines = [f"data: {data}\n\n".encode() for data in [*(json.dumps(head | event) for event in events), "[DONE]"]]
    *first, last = [b"%x\r\n%s\r\n" % (len(line), line) for line in lines]
    return [*first, last + b"0\r\n\r\n"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        body = chunks(messages)
        for part in [b"".join(body)] if self.path.startswith("/burst") else body:
            self.wfile.write(part)
            time.sleep(PAUSE_SECONDS)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        """A client may hang up once it has the reply. One that misses any of it fails its own check."""


@cache
def server(cleanup):
    """Starts the mock, has `cleanup` stop it, and returns its URL."""
    mock = cleanup.enter_context(Server(("127.0.0.1", 0), Handler))
    Thread(target=mock.serve_forever, daemon=True).start()
    cleanup.callback(mock.shutdown)
    return f"http://127.0.0.1:{mock.server_port}"
