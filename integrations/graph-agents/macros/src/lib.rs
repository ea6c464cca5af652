//! The `#[tool]` attribute. Use it through `graph-agents`.

mod expand;
mod parse;

use proc_macro::TokenStream;
use quote::quote;
use syn::{ItemFn, parse_macro_input};

/// Lets a model call an `async fn`. The function stays as it is, and `name::tool(..)` makes a
/// `Tool` of it.
///
/// The function's doc comment is the tool's description. Its parameters are:
///
/// | Type | Comes from |
/// | --- | --- |
/// | owned, `&str` or `&[T]` | the model. Doc comments, `#[serde]` and `#[schemars]` shape the schema |
/// | `&ToolContext` | the run |
/// | any other `&T` | your program, as an argument of `name::tool(..)`: a `T` or an `Arc<T>` |
///
/// It returns anything that implements `Serialize`, a `ToolOutput`, or a `Result` of either. To update
/// the graph's state too, it returns a pair, as a node does: `(Update![State: field], value)`.
///
/// If you have renamed or re-exported the crate, write `#[tool(crate = path)]`.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = parse_macro_input!(item as ItemFn);
    let tool = match parse::tool(options.into(), &mut function) {
        Ok(tool) => expand::tool(&tool, &function),
        Err(error) => error.to_compile_error(),
    };
    quote!(#function #tool).into()
}
