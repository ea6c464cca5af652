#!/usr/bin/env bash
# Real chat clients, against graph-server and against `langgraph dev`, and the chat example in headless Chromium.
# Set SCREENSHOTS to a folder to keep a picture of the example.
source "$(dirname "$0")/../lib.sh"

# pip takes minutes over these packages, and uv takes seconds.
[ -x "$TOOLS/clients/bin/uv" ] || { python3 -m venv "$TOOLS/clients" && "$TOOLS/clients/bin/pip" install -q uv; }
"$TOOLS/clients/bin/uv" pip install -q --python "$TOOLS/clients" \
    'langgraph-cli[inmem]==0.4.40' langgraph-api==0.16.7 langgraph==1.3.6 langgraph-sdk==0.4.17

export NODE_PATH=$TOOLS/clients-js/node_modules PATH=$TOOLS/clients/bin:$PATH
export NO_PROXY=127.0.0.1 no_proxy=127.0.0.1
export LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true LANGSMITH_TRACING=false
unset LANGSMITH_API_KEY LANGCHAIN_API_KEY LANGGRAPH_API_KEY

# The reference keeps its threads beside its graphs, so it runs in a copy of them. It starts while npm works.
scratch=$(mktemp -d)
cp integrations/graph-server/tests/clients/reference/{graphs.py,langgraph.json} "$scratch"
port=$(free_port)
export REFERENCE_URL=http://127.0.0.1:$port
(cd "$scratch" && exec langgraph dev --host 127.0.0.1 --port "$port" --no-browser --no-reload \
    --n-jobs-per-worker 50 >log 2>&1) &
reference=$!
trap 'kill -KILL "$reference"; wait "$reference" 2>/dev/null || true; rm -rf "$scratch"' EXIT

[ -f "$NODE_PATH/.package-lock.json" ] ||
    npm install --silent --no-audit --prefix "$TOOLS/clients-js" @langchain/langgraph-sdk@1.17.0 \
        @langchain/react@1.1.0 @ag-ui/langgraph@0.0.44 @langchain/core@1.5.1 react@19.3.1 react-dom@19.3.1 \
        esbuild@0.28.2 playwright-core@1
apt_install chromium
CHROMIUM=$(command -v chromium)
export CHROMIUM

wait_for 120 curl -sf "$REFERENCE_URL/ok" || { cat "$scratch/log"; exit 1; }
cargo test --test server -- --ignored --show-output clients::

# The test of the example starts and stops it itself.
cargo build --quiet --example chat
CHAT=$TARGET/debug/examples/chat \
    node --test --test-reporter=spec integrations/graph-server/tests/clients/example.test.mjs
