#!/usr/bin/env bash
# Real chat clients, against graph-server and against `langgraph dev`, and the chat example in headless Chromium.
# Set SCREENSHOTS to a folder to keep a picture of the example.
source "$(dirname "$0")/../lib.sh"

python_packages() {
    # pip takes minutes over these packages, and uv takes seconds.
    [ -x "$TOOLS/clients/bin/uv" ] || { python3 -m venv "$TOOLS/clients" && "$TOOLS/clients/bin/pip" install -q uv; }
    "$TOOLS/clients/bin/uv" pip install -q --python "$TOOLS/clients" \
        'langgraph-cli[inmem]==0.4.40' langgraph-api==0.16.7 langgraph==1.3.6 langgraph-sdk==0.4.17
}

node_packages() {
    [ -d "$TOOLS/clients-js/node_modules/playwright-core" ] ||
        npm install --silent --no-audit --prefix "$TOOLS/clients-js" @langchain/langgraph-sdk@1.17.0 \
            @langchain/react@1.1.0 @ag-ui/langgraph@0.0.44 @langchain/core@1.5.1 react@19.3.1 react-dom@19.3.1 \
            esbuild@0.28.2 playwright-core@1
}
