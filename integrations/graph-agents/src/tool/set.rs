use std::fmt;

use graph_runtime::Result;

use super::sealed::Seal;
use super::{IntoTool, Tool};
use crate::model::{ToolSpec, excerpt};

/// The tools that one model may call.
#[derive(Clone, Default)]
pub(crate) struct ToolSet(Vec<Tool>);

impl ToolSet {
    pub fn add(&mut self, tool: impl IntoTool) {
        self.0.push(tool.into_tool(Seal));
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.0.iter().map(|tool| tool.spec.clone()).collect()
    }

    /// The agents that the [handoff tools](Tool::handoff) among these name.
    pub fn handoff_targets(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|tool| tool.handoff_target.as_deref())
    }

    /// Finds the tool with this name. The error is worded for the model that called it.
    pub fn find(&self, name: &str) -> Result<&Tool> {
        let tool = self.0.iter().find(|tool| tool.spec.name == name);
        tool.ok_or_else(|| {
            let (name, known) = (excerpt(name), self.names());
            format!("there is no tool {name:?}; the tools are {known:?}").into()
        })
    }

    /// Refuses a name that is repeated, or that providers do not accept.
    pub fn check_names(&self) -> Result<()> {
        let names = self.names();
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        for (index, name) in names.iter().enumerate() {
            if names[..index].contains(name) {
                return Err(format!("two tools are named {name:?}").into());
            }
            let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            if !starts_well || name.len() > 64 || !name.bytes().all(is_allowed) {
                let rule = "providers accept 1 to 64 ASCII letters, digits, `_` and `-`, that start with a letter or `_`";
                return Err(format!("a tool cannot be named {name:?}: {rule}").into());
            }
        }
        Ok(())
    }

    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|tool| &*tool.spec.name).collect()
    }
}

impl fmt::Debug for ToolSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.0).finish()
    }
}
