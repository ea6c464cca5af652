#!/usr/bin/env bash
# The `assistant` example as a program, with a real MCP server, embedding model and chat model.
source "$(dirname "$0")/../lib.sh"

cargo build --quiet --example assistant
test=(cargo test --test assistant -- --ignored)
bash .ci/checks/mcp.sh "${test[@]}" mcp_
bash .ci/checks/memory.sh "${test[@]}" meaning_
bash .ci/checks/model.sh "${test[@]}" real_model_
