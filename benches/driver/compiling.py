"""What the compiler takes: a user's first build, and `cargo check` on large graphs."""

import os
import shutil
import time
from tempfile import TemporaryDirectory

from .tools import BENCHES, ROOT, TARGET, call

SERDE = 'serde = { version = "1", features = ["derive"] }'
# The least that each program in minimal/ builds with.
DEPENDENCIES = {
    "ours": [f'graph-runtime = {{ path = "{ROOT / "graph-runtime"}" }}'],
    "cano": ['cano = "=0.15.2"'],
    "graph-flow": ['graph-flow = { version = "=0.8.1", default-features = false }', 'async-trait = "0.1"'],
    "adk-graph": ['adk-graph = "=2.3.0"'],
    "juncture": ['juncture-core = "=0.4.0"', 'juncture-derive = "=0.4.0"', SERDE, 'serde_json = "1"'],
}
MANIFEST = """\
[package]
name = "user"
edition = "2024"

[workspace]

[dependencies]
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
"""
# As on a new machine: no compiler cache, and nothing kept from the last check.
COLD = {**os.environ, "RUSTC_WRAPPER": "", "CARGO_INCREMENTAL": "0"}


def user_crate(name, engine):
    folder = TARGET / "crates" / name
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "Cargo.toml").write_text(MANIFEST + "\n".join(DEPENDENCIES[engine]) + "\n")
    shutil.copyfile(BENCHES / f"minimal/{engine}.rs", folder / "src/main.rs")
    call("cargo", "fetch", cwd=folder)
    return folder


def timed_cargo(folder, *arguments):
    start = time.perf_counter_ns()
    call("cargo", *arguments, "--offline", cwd=folder, env=COLD)
    return {"samples_ns": [time.perf_counter_ns() - start], "peak_bytes": None, "disk_bytes": None}


def prepare_cold_build(engine, _cleanup):
    folder = user_crate(engine, engine)
    tree = call("cargo", "tree", "--edges=normal,build", "--prefix=none", cwd=folder)
    crates = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}

    def measure():
        with TemporaryDirectory(dir=TARGET) as target:
            result = timed_cargo(folder, "build", "--target-dir", target)
            call(f"{target}/debug/user")
        return {**result, "dependencies": len(crates)}

    return measure


def prepare_check(source, _cleanup):
    folder = user_crate("check", "ours")
    timed_cargo(folder, "check")

    def measure():
        (folder / "src/main.rs").write_text(source)
        return timed_cargo(folder, "check")

    return measure


def program(fields, nodes, edges, promises=None):
    """`nodes` maps each node to the one field that it writes, and `promises` some to an attribute."""
    declarations = (f"{(promises or {}).get(node, '')} {node}" for node in nodes)
    functions = (
        f"async fn {node}(_: &Data) -> Result<Update![Data: {field}]> {{ Ok(Data::update().{field}(1)) }}"
        for node, field in nodes.items()
    )
    return "\n".join([
        "use graph_runtime::prelude::*;",
        "#[derive(State, Clone, Default)]",
        f"struct Data {{ {', '.join(f'{field}: u32' for field in fields)} }}",
        *functions,
        f"graph! {{ Flow<Data> {{ nodes {{ {', '.join(declarations)} }}",
        *edges,
        "} }",
        "#[tokio::main]",
        "async fn main() { Flow.invoke(Data::default()).await.unwrap(); }",
    ])


ONCE = "#[at_most_once]"
PROMISES = ["#[after(a{i})]", "#[after(c{i}, unchanged(right))]", ONCE, "#[needs(left, right)]"]


def stages(count, promising=False):
    """Stages of five nodes, each with a fork, a join, and a route that goes back or on.

    If it is `promising`, every tenth node has a promise, of each kind in turn. No node in a loop runs
    at most once, so a stage with that promise goes to END in place of going back.
    """
    nodes, edges, promises = {}, ["START -> a0;"], {}
    for i in range(count):
        nodes |= {f"{name}{i}": "right" if name == "c" else "left" for name in "abcde"}
        onward = f"a{i + 1}" if i + 1 < count else "END"
        if promising and i % 2 == 1:
            promises[f"e{i}"] = PROMISES[i // 2 % len(PROMISES)].format(i=i)
        back = "END" if promises.get(f"e{i}") == ONCE else f"a{i}"
        edges.append(f"a{i} -> [b{i}, c{i}] -> d{i} -> e{i};")
        edges.append(f"e{i} -> if state.left > state.right {{ {back} }} else {{ {onward} }};")
    return program(["left", "right"], nodes, edges, promises)


def branches(count):
    """Parallel branches that each route three ways, and then all join."""
    every = range(count)
    nodes = {f"{name}{i}": f"field{i}" for i in every for name in "rabcm"} | {"last": "field0"}
    edges = [f"START -> [{', '.join(f'r{i}' for i in every)}];"]
    for i in every:
        edges.append(f"r{i} -> match state.field{i} {{ 0 => a{i}, 1 => b{i}, _ => c{i} }};")
        edges.append(f"a{i} | b{i} | c{i} -> m{i};")
    edges.append(f"[{', '.join(f'm{i}' for i in every)}] -> last -> END;")
    return program([f"field{i}" for i in every], nodes, edges)


GRAPHS = {
    "1": program(["left"], {"only": "left"}, ["START -> only -> END;"]),
    "100": stages(20),
    "100-promises": stages(20, promising=True),
    "1000": stages(200),
    "branches": branches(20),
}
