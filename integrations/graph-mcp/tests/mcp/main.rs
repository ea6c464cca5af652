//! The ignored tests need the Python server, which `.ci/checks/mcp.sh` installs.
#![cfg(unix)]

mod calls;
mod lifetime;
mod support;
