"""Checks that each crate's modules form layers that point one way.

Usage: check.py LAYERS_FILE. The file's own header describes its format and the rules.
"""

import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from source import read_crate


def absolute(modules, at, path):
    """Returns `path`, as written in the module `at`, from the crate's root. Another crate's gives None."""
    if path[0] == "crate":
        return path[1:]
    if path[0] in ("self", "super"):
        while path and path[0] in ("self", "super"):
            at, path = (at[:-1] if path[0] == "super" else at), path[1:]
        return at + path
    return at + path if at + path[:1] in modules else None


def origin(modules, user, path):
    """Follows re-exports in the modules around `user`, so that they cannot hide where a name is from."""
    seen = set()
    while path is not None and path not in seen:
        seen.add(path)
        depth = shared_depth(user, path)
        around, rest = path[:depth], path[depth:]
        if not rest or around + rest[:1] in modules or rest[0] not in modules[around].imports:
            break
        path = absolute(modules, around, modules[around].imports[rest[0]] + rest[1:])
    return path


def shared_depth(one, other):
    return next((n for n, (a, b) in enumerate(zip(one, other)) if a != b), min(len(one), len(other)))


def check_crate(src, order):
    """Yields a message for each fault."""
    modules = read_crate(src)
    root = modules[()]
    for module in modules.values():
        for name in module.exported_macros:
            # Where a type has the same name as a macro, an import is taken to mean the type.
            root.imports.setdefault(name, ("crate", *module.path, name))

    # A module that is written out in lib.rs, such as a prelude, is above all others unless it is declared.
    top_level = [module for module in modules.values() if len(module.path) == 1]
    in_root = [m.path[0] for m in top_level if m.file == root.file and m.path[0] not in order]
    rank = {name: n for n, name in enumerate(order + in_root)}
    for module in top_level:
        if module.path[0] not in rank:
            yield f"{module.file}:1: the module `{module.path[0]}` has no declared layer"
    for name in order:
        if (name,) not in modules:
            yield f"{root.file}:1: the layer `{name}` is declared, but there is no such module"

    yield from check_root(modules)
    siblings = defaultdict(dict)
    for user, module in modules.items():
        for mention in module.mentions if user else []:
            if len(mention.path) == 1 and not mention.is_import:
                continue
            used = origin(modules, user, absolute(modules, user, mention.path))
            if used in ((), ("*",)) and user[0] not in in_root:
                yield f"{mention.place}: importing the whole crate hides which modules are used"
            if not used:
                continue
            depth = shared_depth(user, used)
            source, target = user[: depth + 1], used[: depth + 1]
            if depth in (len(user), len(used)) or target not in modules:
                continue
            if depth > 0:
                siblings[source].setdefault(target, mention.place)
            elif source[0] in rank and rank.get(target[0], len(rank)) > rank[source[0]]:
                name = "::".join(mention.path)
                yield f"{mention.place}: `{source[0]}` uses `{target[0]}` ({name}), which is not a lower layer"
    yield from check_circles(siblings)


def check_root(modules):
    """Every module may use what lib.rs itself defines, so those definitions may use no module."""
    for mention in modules[()].mentions:
        path = mention.path
        if mention.is_import:
            if path[-1] == "*" and absolute(modules, (), path) is not None:
                yield f"{mention.place}: a glob in lib.rs hides which module a name is from"
        elif len(path) > 1 or path[0][0].isupper():
            used = origin(modules, (), absolute(modules, (), path) or path)
            if used and used[:1] in modules:
                yield f"{mention.place}: lib.rs defines something that uses `{used[0]}`; move it to a module"


def check_circles(uses):
    """`uses` maps each module to the modules beside it that it uses, and each of those to a place."""
    while True:
        try:
            return TopologicalSorter(uses).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
        steps = [
            f"\n  {uses[user].pop(used)}: `{user[-1]}` uses `{used[-1]}`"
            for user, used in zip(circle, circle[1:])
        ]
        yield f"modules in `{'::'.join(circle[0][:-1])}` use each other in a circle:" + "".join(steps)


def main(layers_file):
    faults = []
    for line in Path(layers_file).read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            crate, order = line.split(":")
            faults += check_crate(Path(crate) / "src", order.split())
    print("\n".join(faults) or "every module uses only lower layers")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
