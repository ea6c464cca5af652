#!/usr/bin/env bash
# Every diagram goes through the real Mermaid parser, and the committed ones must be current.
source "$(dirname "$0")/../lib.sh"

mkdir -p "$TOOLS/mermaid"
cp .ci/mermaid/* "$TOOLS/mermaid"
npm install --prefix "$TOOLS/mermaid" --no-audit --no-fund --loglevel=error
node "$TOOLS/mermaid/check.mjs" docs/diagrams/*.mmd tests/core/tests/runtime/snapshots/*_mmd.snap README.md docs/*.md

stale=$(git status --porcelain docs/diagrams)
[ -z "$stale" ] || { echo "the build changed these diagrams; commit them:" "$stale" >&2; exit 1; }
