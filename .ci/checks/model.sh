#!/usr/bin/env bash
# graph-agents against a real llama.cpp server with a small model.
# Arguments, if any, are a command to run against that server in place of the tests.
source "$(dirname "$0")/../lib.sh"

fixtures=integrations/graph-agents/tests/llama
weights=$TOOLS/SmolLM2-135M-Instruct-Q8_0.gguf

conda_install llama.cpp
if [ ! -f "$weights" ]; then
    python3 -m venv "$TOOLS/gguf"
    "$TOOLS/gguf/bin/pip" install -q gguf huggingface_hub numpy
    "$TOOLS/gguf/bin/python" "$fixtures/to_gguf.py" HuggingFaceTB/SmolLM2-135M-Instruct "$weights.f16"
    # This build of llama.cpp has no fast path for 16-bit floats.
    llama-quantize "$weights.f16" "$weights.partial" Q8_0 >/dev/null
    rm "$weights.f16"
    mv "$weights.partial" "$weights"
fi

port=$(free_port)
log=$TOOLS/llama-server.log
# The model's own chat template ignores tools. One thread, since several spin on a busy machine.
# Left alone, so small a model may repeat itself until its context is full.
llama-server -m "$weights" --chat-template-file "$fixtures/tools.jinja" -c 4096 --parallel 1 --threads 1 \
    --n-predict 256 --host 127.0.0.1 --port "$port" --offline --no-ui >"$log" 2>&1 &
server=$!
trap 'kill "$server"; wait "$server" || true' EXIT
wait_for 120 curl -sf --noproxy '*' "http://127.0.0.1:$port/health" || { tail -n 30 "$log"; exit 1; }

export GRAPH_MODEL=smollm2 GRAPH_MODEL_URL=http://127.0.0.1:$port/v1
if [ $# -gt 0 ]; then
    "$@"
else
    cargo test --test llama -- --ignored
fi
