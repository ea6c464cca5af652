"""The layer check on small crates, each of which has the layers `low high`."""

import tempfile
import unittest
from pathlib import Path

from check import check_crate

ROOT = "mod low; mod high; pub use high::{Tall, Other as Renamed}; pub type Plain = u8;"


def faults(low, **others):
    """`others` are further files, with `__` for a slash."""
    with tempfile.TemporaryDirectory() as src:
        for name, text in {"lib": ROOT, "high": "use crate::low::Short;", "low": low, **others}.items():
            file = Path(src, name.replace("__", "/") + ".rs")
            file.parent.mkdir(exist_ok=True)
            file.write_text(text)
        return "\n".join(check_crate(Path(src), ["low", "high"])).replace(src + "/", "")


class Layers(unittest.TestCase):
    def test_every_way_to_name_a_higher_module_is_found(self):
        for code in [
            "use crate::high::Tall;",
            "use crate::{Plain, high::{self, Tall}};",
            "use super::high;",
            "use crate::Tall;",
            "use crate::Renamed as Mine;",
            "fn f() -> Vec<crate::Tall> {}",
            "fn f() { let _ = ('\"', super::high::f::<u8>()); }",
            "mod inner { use super::super::Tall; }",
            "macro_rules! m { () => { $crate::high::f() } }",
            "#[cfg(not(test))] use crate::Tall;",
            "#[cfg(test)] use a::{b, c}; use crate::Tall;",
            "struct S { #[cfg(test)] a: u8, b: crate::Tall }",
        ]:
            with self.subTest(code):
                self.assertIn("low.rs:2: `low` uses `high`", faults("//! Low.\n" + code))

    def test_comments_text_and_tests_do_not_count(self):
        for code in [
            "/// See [`crate::Tall`].\npub(crate) fn f(_: crate::Plain) {} /* crate::Tall */",
            'const A: [&str; 2] = ["\\" crate::Tall", r#"" crate::Tall"#];',
            "#[cfg(test)] mod tests { fn f() {} use crate::Tall; }",
            "#[cfg(test)] mod tests;",
            "#[cfg(test)] fn f<A, B>() -> crate::Tall {}",
            "mod inner { use super::*; pub(super) fn high() {} }",
        ]:
            with self.subTest(code):
                self.assertEqual(faults(code), "")

    def test_the_root_is_no_way_round(self):
        self.assertIn("whole crate", faults("use crate::*;"))
        self.assertIn("whole crate", faults("use crate as root;"))
        self.assertIn("a glob in lib.rs", faults("", lib=ROOT + "pub use high::*;"))
        self.assertIn("lib.rs defines", faults("", lib=ROOT + "type Alias = Tall;"))
        prelude = ROOT + "pub mod prelude { pub use crate::Tall; }"
        self.assertIn("`low` uses `prelude`", faults("use crate::prelude::*;", lib=prelude))
        exported = "#[macro_export] macro_rules! m { () => {} }"
        self.assertIn("`low` uses `high`", faults("use crate::m;", high=exported))

    def test_the_declared_layers_are_the_modules(self):
        found = faults("", lib='mod low; #[path = "high.rs"] mod extra;')
        self.assertIn("high.rs:1: the module `extra` has no declared layer", found)
        self.assertIn("the layer `high` is declared, but there is no such module", found)

    def test_files_in_one_folder_form_no_circle(self):
        parent = "mod a; mod b; use a::A; struct Shared;"
        a = "use super::{Shared, b::B};"
        self.assertEqual(faults(parent, low__a=a, low__b="use super::Shared;"), "")
        found = faults(parent, low__a=a, low__b="\nuse super::A;")
        self.assertIn("low/a.rs:1: `a` uses `b`", found)
        self.assertIn("low/b.rs:2: `b` uses `a`", found)
