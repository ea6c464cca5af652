#!/usr/bin/env bash
# Each version of Mermaid that the manual claims draws every diagram in Chromium, and the committed ones must be current.
source "$(dirname "$0")/../lib.sh"

apt_install chromium
mkdir -p "$TOOLS/mermaid"
cp .ci/mermaid/* "$TOOLS/mermaid"
npm install --prefix "$TOOLS/mermaid" --no-audit --no-fund --loglevel=error
cargo test --quiet -p graph-diagram --test labels -- --ignored
CHROMIUM=$(command -v chromium) node "$TOOLS/mermaid/check.mjs" "${CARGO_TARGET_DIR:-target}/tmp/labels.mmd" \
    docs/diagrams/*.mmd {tests/core,integrations/graph-testing}/tests/*/snapshots/*_mmd.snap README.md docs/*.md

stale=$(git status --porcelain docs/diagrams README.md docs/diagrams.md)
[ -z "$stale" ] || { echo "the build changed these diagrams; commit them:" "$stale" >&2; exit 1; }
