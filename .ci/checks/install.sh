#!/usr/bin/env bash
# Every library compiles from its package, with no feature and with each alone. An outside crate builds
# the tutorial from those packages, and runs the README's graph from a git URL with the dependency renamed.
source "$(dirname "$0")/../lib.sh"
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

export CARGO_TARGET_DIR=$TARGET CARGO_PROFILE_DEV_DEBUG=false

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

# libraries EXPRESSION: prints a line for each item of a Python list, which is made for each library `p`.
libraries() {
    cargo metadata --no-deps --format-version 1 | python3 -c "
import json, sys
for p in json.load(sys.stdin)['packages']:
    for line in $1 if p['publish'] is None else []: print(line)"
}

rm -rf "$CARGO_TARGET_DIR/package"
cargo package --quiet --allow-dirty --no-verify $(libraries '["--package=" + p["name"]]')
mkdir "$scratch/packages"
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xzf "$crate" -C "$scratch/packages"
    (cd "$scratch/packages/$(basename "$crate" .crate)" && ls LICENSE-MIT LICENSE-APACHE ./*.md >/dev/null)
    [ "$(wc -c <"$crate")" -lt 500000 ] || { echo "$crate holds more than its source" >&2; exit 1; }
done

# patches NAME...: takes these libraries from their packages.
patches() {
    echo '[patch.crates-io]'
    for name; do echo "$name.path = \"$(echo "$scratch/packages/$name"-[0-9]*)\""; done
}

cp Cargo.lock "$scratch/packages"
cat >"$scratch/packages/Cargo.toml" <<END
[workspace]
resolver = "3"
members = ["graph-*"]
$(patches $(libraries '[p["name"]]'))
END
# Each library is checked alone, so that no other turns on a feature that it forgot to ask for.
libraries '[p["name"] + " " + f for f in ["", *p["features"]]]' | while read -r name feature; do
    (cd "$scratch/packages" && cargo clippy --quiet -p "$name" --no-default-features --features "$feature" -- -D warnings)
done

new_crate packaged docs/tutorial.md <<END
graph-runtime = "0.1"
graph-sqlite = "0.1"
serde = { version = "1", features = ["derive"] }
[dev-dependencies]
insta = "1"
[build-dependencies]
graph-runtime = { version = "0.1", features = ["build"] }
$(patches graph-{runtime,macros,compiler,diagram,sqlite})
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
echo "the packages, each feature and the git dependency all work"
