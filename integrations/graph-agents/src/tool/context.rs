use serde::de::DeserializeOwned;

use super::{BoxError, read_arguments};
use crate::ToolCall;

/// The call that a tool is answering.
#[derive(Debug)]
pub struct ToolContext<'a> {
    call: &'a ToolCall,
}

impl<'a> ToolContext<'a> {
    /// The context of `call`.
    pub fn new(call: &'a ToolCall) -> Self {
        Self { call }
    }

    /// The call.
    pub fn call(&self) -> &ToolCall {
        self.call
    }

    /// The call's arguments, or an error that tells the model what is wrong with them.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, BoxError> {
        read_arguments(self.call.arguments())
            .map_err(|fault| format!("invalid arguments: {fault}").into())
    }
}
