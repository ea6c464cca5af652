"""Reads a crate's modules, and the paths that each one names, without compiling it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

TOKEN = re.compile(
    r"""(?P<skip> \s+ | //[^\n]* | /\*.*?\*/ )
      | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes) | [bc]?"(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'
      | (?:r\#)?\w+ | :: | .""",
    re.VERBOSE | re.DOTALL,
)
TEST_ONLY = re.compile(r"cfg\((all\()?(test|doctest)\b")
ITEMS = {"const", "enum", "fn", "impl", "mod", "static", "struct", "trait", "type", "use"}


@dataclass
class Mention:
    """A path as it is written, such as `super::plan::Plan`."""

    path: tuple
    place: str
    is_import: bool = False


@dataclass
class Module:
    path: tuple
    file: Path
    mentions: list = field(default_factory=list)
    # The path behind each name that a `use` brings in.
    imports: dict = field(default_factory=dict)
    # The names of its `#[macro_export]` macros, which Rust puts in the crate's root.
    exported_macros: list = field(default_factory=list)


class Tokens:
    """The tokens of one file, without its comments."""

    def __init__(self, file):
        self.file, self.at, self.words, self.lines = file, 0, [], []
        line = 1
        for token in TOKEN.finditer(file.read_text(encoding="utf-8")):
            if not token["skip"]:
                self.words.append(token[0].removeprefix("r#"))
                self.lines.append(line)
            line += token[0].count("\n")

    def peek(self, ahead=0):
        at = self.at + ahead
        return self.words[at] if at < len(self.words) else ""

    def take(self):
        self.at += 1
        return self.peek(-1)

    def accept(self, word):
        return self.peek() == word and self.take()

    def place(self):
        return f"{self.file}:{self.lines[self.at]}"

    def skip_tree(self):
        """Passes one token, or one pair of brackets with all that is inside."""
        if self.take() in ("(", "[", "{"):
            while self.peek() not in (")", "]", "}", ""):
                self.skip_tree()
            self.take()

    def skip_item(self):
        """Passes the item, statement, field or match arm that follows an attribute."""
        ends = {";", "{", ","}
        while self.peek() not in (")", "]", "}", ""):
            word = self.peek()
            self.skip_tree()
            if word in ITEMS:
                ends.discard(",")
            if word in ends:
                return


def read_crate(src):
    """Returns every module that is compiled outside tests, by its path."""
    modules = {}
    read_module(modules, (), Tokens(src / "lib.rs"), src)
    return modules


def read_module(modules, path, tokens, folder):
    module = modules[path] = Module(path, tokens.file)
    depth, attributes = 0, []
    while (word := tokens.peek()) and depth >= 0:
        if word == "#" and tokens.peek(1) == "[":
            start = tokens.at = tokens.at + 1
            tokens.skip_tree()
            attributes.append("".join(tokens.words[start + 1 : tokens.at - 1]))
            if TEST_ONLY.match(attributes[-1]):
                tokens.skip_item()
                attributes = []
        elif word == "mod" and tokens.peek(2) in (";", "{"):
            _, name, opener = tokens.take(), tokens.take(), tokens.take()
            inner = tokens if opener == "{" else Tokens(module_file(folder, name, attributes))
            read_module(modules, (*path, name), inner, folder / name)
            attributes = []
        elif word == "use" and tokens.peek(1) != "<":
            tokens.take()
            read_import(module, tokens, ())
        elif word == "macro_rules" and any(a.startswith("macro_export") for a in attributes):
            module.exported_macros.append(tokens.peek(2))
            tokens.take()
        elif word.isidentifier():
            place = tokens.place()
            module.mentions.append(Mention(read_path(tokens), place))
        else:
            depth += {"{": 1, "}": -1}.get(tokens.take(), 0)
            if word in (";", "{"):
                attributes = []


def module_file(folder, name, attributes):
    named = [folder / a.removeprefix("path=").strip('"') for a in attributes if a.startswith("path=")]
    candidates = [*named, folder / f"{name}.rs", folder / name / "mod.rs"]
    return next(file for file in candidates if file.exists())


def read_path(tokens):
    path = [tokens.take()]
    while tokens.peek() == "::" and tokens.peek(1).isidentifier():
        tokens.take()
        path.append(tokens.take())
    return tuple(path)


def read_import(module, tokens, prefix):
    """Reads one branch of a `use`, such as `a::{b, c as d}`."""
    tokens.accept("$")
    tokens.accept("::")
    if tokens.accept("{"):
        while tokens.peek() and not tokens.accept("}"):
            read_import(module, tokens, prefix)
            tokens.accept(",")
        return
    place = tokens.place()
    path = prefix + read_path(tokens)
    if tokens.peek() == "::":
        return read_import(module, tokens, path)
    if path[-1] == "self" and len(path) > 1:
        path = path[:-1]
    name = tokens.take() if tokens.accept("as") else path[-1]
    module.imports[name] = path
    module.mentions.append(Mention(path, place, is_import=True))
