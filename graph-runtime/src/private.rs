//! What generated code calls. It is not part of the API, and `graph-macros` is pinned to match it.

pub use std::{
    boxed::Box,
    clone::Clone,
    convert::{From, Infallible},
    default::Default,
    fmt,
    future::Future,
    marker::{PhantomData, Send, Sized, Sync},
    option::Option::{self, None, Some},
    primitive::{bool, str, u32, usize},
    result::Result::{self, Err, Ok},
    string::String,
    sync::Arc,
    time::Duration,
    vec::Vec,
};

use std::future::Ready;

use crate::{Events, Run, Thread, Transcript};

pub use graph_macros::{graph, update};

/// A module stands in for the serde crate. If the crate itself were re-exported, rustc's errors
/// would name it by this path.
pub mod serde {
    pub use serde::{Deserialize, Serialize};
}

pub use crate::{
    BoxError, Change, Context, Durable, FieldList, Graph, Keyed, NodeId, Op, RunError, State,
    Stored, Topology, Update, Value, ValueError, WithDeps, Workflow, Writes,
    graph::with_deps,
    node::{call::*, codec::*, demand::*, outline::*, signature::*, subgraph::*},
    run::{
        engine::{Engine, engine, no_deps},
        inline::Either,
        machine::{Call, Machine},
    },
    state::{
        Field, Refusal, any_overwrites,
        change::Effect,
        checks::*,
        codec::*,
        column::*,
        conflict::Writers,
        debug_update,
        fields::Fields,
        promise::{Claim, Lists, Promises},
        reducers::*,
        schema::state_schema,
        stored::{HasDefault, load, unknown_field},
        touched::Touched,
        upsert::{ListEdit, upsert},
        write::{Visit, Write},
        write_set::*,
    },
    step::{
        erased::{Codecs, Erased, ErasedCodec, Role},
        next::Next,
    },
    task::policy::*,
    topology::layout::*,
    value::Capture,
};

#[cfg(feature = "testing")]
pub mod testing {
    pub use crate::testing::*;
}

pub use crate::__if_testing as if_testing;

/// Keeps the generated code that only tests need.
#[cfg(feature = "testing")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_testing {
    ($($code:tt)*) => { $($code)* };
}

/// Drops the generated code that only tests need.
#[cfg(not(feature = "testing"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_testing {
    ($($code:tt)*) => {};
}

pub const fn node_id(layout: &'static Layout, index: usize) -> NodeId {
    NodeId::new(layout, index)
}

pub const fn topology(layout: &'static Layout) -> Topology {
    Topology(layout)
}

pub const fn is_state<S: State>() -> bool {
    true
}

/// Names a type through a const check. If the check fails to compile, rustc reports no further
/// errors about that type.
pub trait Checked<const PASSED: bool> {
    type Itself;
}

impl<T> Checked<true> for T {
    type Itself = T;
}

pub fn no_child() -> Option<&'static Layout> {
    None
}

/// The body of `Machine::call` for a graph that has no nodes. Such a graph gets a compile error, so
/// this never runs.
pub async fn no_such_node() -> Result<(), BoxError> {
    Err("the graph has no such node".into())
}

pub fn exit<Exit: Send + Sync + 'static>(value: Exit) -> Erased {
    Box::new(value)
}

/// Gives a graph that lacks its deps the methods of [`Graph`], only so that a call says what is wrong.
pub trait NeedsDeps: Machine {
    fn invoke<T: WithoutDeps<Self>>(&self, input: T) -> Run<Self::Output> {
        input.never()
    }

    fn stream<T: WithoutDeps<Self>>(&self, input: T) -> Events<Self::Output> {
        input.never()
    }

    fn transcript<T: WithoutDeps<Self>>(&self, input: T) -> Ready<Transcript<Self::Output>> {
        input.never()
    }

    fn thread<T: WithoutDeps<Self>>(
        &self,
        store: T,
        _: impl Sized,
    ) -> Result<Thread<Self::State, Self::Output>, RunError> {
        store.never()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{G}` needs its deps before it can run",
    label = "no deps were given",
    note = "call it on `{G}.with(deps)`"
)]
pub trait WithoutDeps<G> {
    fn never<T>(self) -> T;
}
