//! Tools from MCP servers for graph-agents.
