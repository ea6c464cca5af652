//! Each compile error, word for word, and the safe graphs that resemble them.

#[test]
fn compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
