//! What generated code calls. It is not part of the API, and `graph-macros` is pinned to match it.

pub use std::{
    boxed::Box,
    clone::Clone,
    cmp::Ordering,
    convert::{From, Infallible},
    default::Default,
    fmt,
    future::Future,
    marker::{PhantomData, Send, Sync},
    option::Option::{self, None, Some},
    primitive::{bool, str, u32, usize},
    result::Result::{self, Err, Ok},
    string::String,
    sync::Arc,
    time::Duration,
    vec::Vec,
};

pub use graph_macros::{graph, update};
pub use serde;

pub use crate::{
    BoxError, Change, Durable, FieldList, Graph, Keyed, NodeId, Op, State, Stored, Topology,
    Update, Value, ValueError, WithDeps, Workflow, Writes,
    graph::with_deps,
    layout::*,
    machine::{Call, Codecs, Datum, Done, Machine, Role},
    node::{codec::*, policy::*, signature::*, subgraph::*},
    run::{
        engine::{Engine, engine},
        frontier::Next,
        inline::inlined,
    },
    state::{
        Field, Refusal, any_overwrites,
        change::{Effect, Fields},
        column::*,
        conflict::Writers,
        debug_update,
        reducers::*,
        stored::{HasDefault, load, unknown_field},
        upsert::{ListEdit, upsert},
        write::Write,
        write_set::*,
    },
};

pub const fn node_id(layout: &'static Layout, index: usize) -> NodeId {
    NodeId::new(layout, index)
}

pub const fn topology(layout: &'static Layout) -> Topology {
    Topology(layout)
}

pub fn no_child() -> Option<&'static Layout> {
    None
}

pub fn no_such_node<T>() -> Result<T, BoxError> {
    Err("the graph has no such node".into())
}

pub fn exit<Exit: Send + Sync + 'static>(value: Exit) -> Datum {
    Box::new(value)
}

/// Lets a graph with deps say why it cannot be invoked as it is.
#[diagnostic::on_unimplemented(
    message = "this graph needs its deps, a `{Self}`, before it can run",
    label = "call `.with(deps)` first"
)]
pub trait NoDeps: Sized {
    fn none() -> Self;
}

#[diagnostic::do_not_recommend]
impl NoDeps for () {
    fn none() {}
}
