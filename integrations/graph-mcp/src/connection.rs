//! A server's tools, as an agent's.

use std::fmt;
use std::sync::Arc;

use graph_agents::{Tool, ToolSpec, json};

use crate::names;
use crate::session::Session;

/// An open connection to a [`Server`](crate::Server). Clones share it, and any number of runs may use it at
/// once.
///
/// It lasts until [`close`](Self::close), or until it and all of its tools are dropped. In the second
/// case a server's process is killed at once.
#[derive(Clone)]
pub struct Connection {
    pub(crate) session: Arc<Session>,
    pub(crate) listed: Arc<[rmcp::model::Tool]>,
    /// What the server calls itself.
    pub(crate) name: String,
    pub(crate) prefix: Option<String>,
}

impl Connection {
    /// Adds the tools that the server listed when it connected.
    ///
    /// Those that are in `tools` already keep their names, so put your own there first. A tool whose name
    /// is taken gets the server's name before it, as in `shop_search`. Characters that providers refuse
    /// become `_`, and a name is cut at 64 characters.
    pub fn add_tools(&self, tools: &mut Vec<Tool>) {
        let wanted = self.listed.iter().map(|tool| match &self.prefix {
            Some(prefix) => format!("{prefix}_{}", tool.name),
            None => tool.name.to_string(),
        });
        let taken = tools.iter().map(|tool| tool.spec().name.clone()).collect();
        let names = names::assign(&Vec::from_iter(wanted), &self.name, taken);
        tools.extend((self.listed.iter().zip(names)).map(|(listed, name)| self.tool(listed, name)));
    }

    /// Ends the session. A server's process has two seconds to exit, and is then killed. Calls that are
    /// under way fail, and so do later ones.
    pub async fn close(&self) {
        self.session.close().await;
    }

    fn tool(&self, listed: &rmcp::model::Tool, name: String) -> Tool {
        let mut schema = (*listed.input_schema).clone();
        // OpenAI wants both keys even for a tool without arguments.
        schema.entry("type").or_insert(json!("object"));
        schema.entry("properties").or_insert(json!({}));
        let description = listed.description.as_deref().or(listed.title.as_deref());
        let spec = ToolSpec::new(name, description.unwrap_or_default(), schema.into());
        let target = (self.session.clone(), listed.name.clone());
        Tool::new(spec, move |ctx| {
            let (session, name) = target.clone();
            Box::pin(async move { session.call(&name, ctx).await })
        })
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.name).finish()
    }
}
