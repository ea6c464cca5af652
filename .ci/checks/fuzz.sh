#!/usr/bin/env bash
# Keeps the fuzz targets building. It does not fuzz: see fuzz/run.
source "$(dirname "$0")/../lib.sh"

cargo fmt --check --manifest-path fuzz/Cargo.toml
cargo clippy --manifest-path fuzz/Cargo.toml --no-default-features --bins --examples --target-dir "$TARGET" -- -D warnings
