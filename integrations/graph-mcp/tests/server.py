"""An MCP server on the official Python package, for tests.

It speaks over stdio. With `--http TOKEN PORT` it serves 127.0.0.1, prints its URL, and wants that bearer token.
"""

import base64
import os
import socket
import sys

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

PAGE = 3
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="


class Paged(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        tools = (await super()._handle_list_tools(ctx, params)).tools
        start = int(params.cursor) if params and params.cursor else 0
        end = start + PAGE
        return types.ListToolsResult(tools=tools[start:end], next_cursor=str(end) if end < len(tools) else None)


server = Paged("shop", log_level="CRITICAL")
started, cancelled = anyio.Event(), anyio.Event()


def encoded(content):
    return base64.b64encode(content).decode()


class Order(BaseModel):
    id: int
    status: str


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool(name="orders.find")
def find_order(id: int) -> Order:
    """Finds an order."""
    return Order(id=id, status="shipped")


@server.tool()
def picture() -> types.CallToolResult:
    """Shows the product."""
    image = types.ImageContent(type="image", data=PIXEL, mime_type="image/png")
    return types.CallToolResult(content=[types.TextContent(type="text", text="A red dot."), image])


@server.tool()
def bundle() -> types.CallToolResult:
    """Gives every other kind of content."""
    note = types.TextResourceContents(uri="shop://note", text="Fragile.")
    invoice = types.BlobResourceContents(uri="shop://invoice", blob=encoded(b"%PDF-1.7"))
    return types.CallToolResult(
        content=[
            types.EmbeddedResource(type="resource", resource=note),
            types.EmbeddedResource(type="resource", resource=invoice),
            types.ResourceLink(type="resource_link", name="terms", uri="shop://terms"),
            types.AudioContent(type="audio", data=encoded(b"RIFF"), mime_type="audio/wav"),
            types.ImageContent(type="image", data=encoded(b"<svg/>"), mime_type="image/svg+xml"),
        ]
    )


@server.tool()
def catalog(mebibytes: int) -> types.CallToolResult:
    """Gives a PDF of this size."""
    pdf = types.BlobResourceContents(uri="shop://catalog", blob=encoded(b"%PDF-".ljust(mebibytes << 20)))
    return types.CallToolResult(content=[types.EmbeddedResource(type="resource", resource=pdf)])


@server.tool()
def stock() -> types.CallToolResult:
    """Gives data and no text."""
    return types.CallToolResult(content=[], structured_content={"left": 2})


@server.tool()
def fail(protocol: bool = False) -> str:
    """Fails, as a tool or as a request."""
    raise MCPError(-32000, "the shop is shut") if protocol else ToolError("out of stock")


@server.tool()
async def wait(ctx: Context) -> str:
    """Reports progress, and then waits until it is cancelled."""
    try:
        started.set()
        await ctx.report_progress(1, 2, "Halfway.")
        await anyio.sleep_forever()
    finally:
        cancelled.set()


@server.tool()
async def until(event: str) -> str:
    """Returns once `wait` has been `started` or `cancelled`."""
    await {"started": started, "cancelled": cancelled}[event].wait()
    return event


@server.tool()
def pid() -> int:
    """Tells the server's process id."""
    return os.getpid()


@server.tool()
def die() -> str:
    """Exits without an answer."""
    os._exit(3)


def namesake(name):
    server.add_tool(lambda: name, name=name, description="Tells its own name.")


for odd in ["orders_find", "3d view", "x" * 70 + "1", "x" * 70 + "2", "x" * 70 + "3"]:
    namesake(odd)


def serve_http(token, port):
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        given = dict(scope.get("headers", [])).get(b"authorization", b"").decode()
        if scope["type"] == "http" and given != f"Bearer {token}":
            return await PlainTextResponse(f"{given} is not valid", 403)(scope, receive, send)
        await app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", port))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])


if sys.argv[1:2] == ["--http"]:
    serve_http(sys.argv[2], int(sys.argv[3]))
else:
    server.run()
