//! The entry points of the macros. `graph-runtime` re-exports them, and `graph-compiler` does the work.

use proc_macro::TokenStream;

/// Makes a struct the state of a graph.
///
/// A field without an attribute keeps the last value written. `#[reduce(..)]` combines writes:
///
/// | Reducer | Field | A write |
/// | --- | --- | --- |
/// | `append` | `Vec`, `VecDeque` | adds its items at the end |
/// | `add` | number, `Duration`, any `Addable` | is added; overflow is an error |
/// | `min`, `max` | `PartialOrd`, or an `Option` of that | is kept if it is the best so far |
/// | `merge` | map, set | adds its entries |
/// | `upsert` | `Vec` of `Keyed` items | replaces items with the same key, and appends the rest |
/// | `concat`, `concat = ", "` | `String` | is added at the end, after the separator |
/// | `nested` | another `State` | is an update of that state |
/// | `with = f`, `with = f, input = T` | any | goes to `f(&mut field, write)`, which may return a `Result` |
///
/// On the struct, `#[state(version = 2, from = Earlier)]` migrates stored threads through
/// `From<Earlier>`.
#[proc_macro_derive(State, attributes(reduce, state, serde))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    graph_compiler::derive_state(input.into()).into()
}

/// Behind `graph_runtime::graph!`.
#[proc_macro]
pub fn graph(input: TokenStream) -> TokenStream {
    graph_compiler::graph(input.into()).into()
}

/// Behind `graph_runtime::Update!`.
#[proc_macro]
pub fn update(input: TokenStream) -> TokenStream {
    graph_compiler::update(input.into()).into()
}
