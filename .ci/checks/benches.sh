#!/usr/bin/env bash
# Keeps the benchmarks building. The peers are only formatted: they are pinned, use none of our
# crates, and take minutes to compile.
source "$(dirname "$0")/../lib.sh"

cargo fmt --check --manifest-path benches/Cargo.toml -p chats -p engines -p harness
cargo fmt --check --manifest-path benches/peers/Cargo.toml
rustfmt --check --edition 2024 benches/minimal/*.rs
# The project's target folder already holds most of what this needs.
cargo clippy --manifest-path benches/Cargo.toml --target-dir "$TARGET" -- -D warnings
benches/run --list >/dev/null
