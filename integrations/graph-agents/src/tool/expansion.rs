//! Support for the code that `#[tool]` generates.

#![allow(missing_docs)]

use graph_runtime::{Stored, Writes};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{BoxError, Tool, ToolOutput, ToolSpec, parameters_of};

/// `docs` are the lines of the function's doc comment.
pub fn spec<Arguments: JsonSchema>(name: &str, docs: &[&str]) -> ToolSpec {
    let lines: Vec<_> = docs
        .iter()
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect();
    ToolSpec::new(name, lines.join("\n").trim(), parameters_of::<Arguments>())
}

#[diagnostic::on_unimplemented(
    message = "the model cannot give a tool a `{Self}`",
    label = "an owned parameter comes from the model",
    note = "add `#[derive(Deserialize, JsonSchema)]` to the type, which needs `schemars = \"1\"` among your dependencies",
    note = "if your program gives the value, take a reference to it, and pass it to `name::tool(..)`"
)]
pub trait Argument {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Argument for T {}

// These are methods, because errors print the path of the function whose bound was not met.
#[doc(hidden)]
impl Tool {
    pub const fn __takes<T: Argument>() -> bool {
        true
    }

    pub fn __returns(value: impl IntoOutput) -> Result<ToolOutput, BoxError> {
        value.into_output()
    }
}

/// What a tool's function returned. A `Result` finds the inherent `into_result` before the trait's.
pub struct Returned<T>(pub T);

impl<T, E: Into<BoxError>> Returned<Result<T, E>> {
    pub fn into_result(self) -> Result<T, BoxError> {
        self.0.map_err(Into::into)
    }
}

pub trait Infallible<T> {
    fn into_result(self) -> Result<T, BoxError>;
}

impl<T> Infallible<T> for Returned<T> {
    fn into_result(self) -> Result<T, BoxError> {
        Ok(self.0)
    }
}

/// Finishes an output with the update that came with it, if any did.
pub struct Finish<U>(U);

impl<U: Writes<State: Stored>> Finish<(U,)> {
    pub fn finish(self, output: ToolOutput) -> Result<ToolOutput, BoxError> {
        output.with_update(self.0.0)
    }
}

impl Finish<()> {
    pub fn finish(self, output: ToolOutput) -> Result<ToolOutput, BoxError> {
        Ok(output)
    }
}

// In the same way, a pair that starts with an update finds the inherent `split`.
impl<U: Writes, T> Returned<(U, T)> {
    pub fn split(self) -> (Finish<(U,)>, T) {
        let (update, value) = self.0;
        (Finish((update,)), value)
    }
}

pub trait WithoutUpdate<T> {
    fn split(self) -> (Finish<()>, T);
}

impl<T> WithoutUpdate<T> for Returned<T> {
    fn split(self) -> (Finish<()>, T) {
        (Finish(()), self.0)
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "the model could not be told this",
    note = "return a type that implements `Serialize`, a `ToolOutput`, or a `Result` of either",
    note = "the error of a `Result` must be text, or implement `std::error::Error`, `Send` and `Sync`"
)]
pub trait IntoOutput {
    fn into_output(self) -> Result<ToolOutput, BoxError>;
}

#[diagnostic::do_not_recommend]
impl IntoOutput for ToolOutput {
    fn into_output(self) -> Result<ToolOutput, BoxError> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> IntoOutput for T {
    fn into_output(self) -> Result<ToolOutput, BoxError> {
        let json = serde_json::to_string(&self)?;
        Ok(ToolOutput::new(match serde_json::from_str(&json) {
            Ok(Value::String(text)) => text,
            _ => json,
        }))
    }
}
