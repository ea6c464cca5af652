#!/usr/bin/env bash
# An outside crate builds the tutorial from the packaged crates, and runs the README's graph from a
# git URL with the dependency renamed.
source "$(dirname "$0")/../lib.sh"
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$root/target/install CARGO_PROFILE_DEV_DEBUG=false

# new_crate NAME PAGE: a crate whose main.rs is the page's first Rust block. Its manifest goes on from stdin.
new_crate() {
    mkdir -p "$scratch/$1/src"
    awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' "$2" >"$scratch/$1/src/main.rs"
    cp Cargo.lock "$scratch/$1"
    {
        printf '[package]\nname = "%s"\nedition = "2024"\n[dependencies]\n' "$1"
        echo 'tokio = { version = "1", features = ["macros", "rt-multi-thread"] }'
        cat
    } >"$scratch/$1/Cargo.toml"
}

libraries=$(cargo metadata --no-deps --format-version 1 |
    python3 -c 'import json, sys; print(*(p["name"] for p in json.load(sys.stdin)["packages"] if p["publish"] is None))')
rm -rf "$CARGO_TARGET_DIR/package"
cargo package --quiet --no-verify --allow-dirty $(printf -- '-p %s ' $libraries)
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do tar -xzf "$crate" -C "$scratch"; done

new_crate packaged docs/tutorial.md <<END
graph-runtime = "0.1"
graph-sqlite = "0.1"
serde = { version = "1", features = ["derive"] }
[dev-dependencies]
insta = "1"
[build-dependencies]
graph-runtime = { version = "0.1", features = ["build"] }
[patch.crates-io]
$(for name in graph-{runtime,macros,compiler,diagram,sqlite}; do echo "$name.path = \"$(echo "$scratch/$name"-[0-9]*)\""; done)
END
echo 'fn main() -> std::io::Result<()> { graph_runtime::build::write_diagrams("diagrams") }' >"$scratch/packaged/build.rs"
(
    cd "$scratch/packaged"
    TMPDIR=$scratch cargo run --quiet | grep '^sent: '
    INSTA_UPDATE=always cargo test --quiet
    grep -q 'asks send?' src/snapshots/*.snap
    grep -q 'n_supervisor' diagrams/HelpDesk.mmd
)

new_crate renamed README.md <<<"flow = { package = \"graph-runtime\", git = \"file://$root\" }"
sed -i 's/^use graph_runtime::/use flow::/' "$scratch/renamed/src/main.rs"
diff <(cd "$scratch/renamed" && cargo run --quiet | grep .) <(sed -n '/^```mermaid/,/^```$/ { /^```/d; p }' README.md)
echo "the packaged crates and the git dependency both work"
