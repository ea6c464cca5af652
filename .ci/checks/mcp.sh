#!/usr/bin/env bash
# graph-mcp against a server built on the official Python `mcp` package, over stdio and streamable HTTP.
# Arguments, if any, are a command to run in place of the tests. MCP_SERVER holds the server's command line.
source "$(dirname "$0")/../lib.sh"

apt_install procps
[ -x "$TOOLS/mcp/bin/pip" ] || python3 -m venv "$TOOLS/mcp"
"$TOOLS/mcp/bin/pip" install -q --disable-pip-version-check mcp==2.4.1

printf -v MCP_SERVER '%q %q' "$TOOLS/mcp/bin/python" "$PWD/integrations/graph-mcp/tests/server.py"
export MCP_SERVER
if [ $# -gt 0 ]; then
    "$@"
else
    cargo test --test mcp -- --ignored
fi
