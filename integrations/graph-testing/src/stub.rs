//! A script of replies that takes the place of one node.

use std::{
    any::Any,
    collections::{HashMap, VecDeque},
    fmt,
    marker::PhantomData,
    sync::{Arc, Mutex},
};

use graph_runtime::{
    __private::{
        Erased,
        testing::{self, BoxFuture, NoArgument, NodeOutput, Query, StandIn},
    },
    BoxError, NodeId, Result, State, TaskContext,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::lock;

/// Starts a [`Stub`] of a node, which is named as in `Shop::confirm`.
///
/// ```
/// use graph_runtime::prelude::*;
/// use graph_testing::{Stubbing, stub};
///
/// #[derive(State, Clone, Default)]
/// struct Ticket {
///     topic: String,
///     reply: String,
/// }
///
/// async fn triage(_: &Ticket) -> Result<(Update![Ticket: topic], bool)> {
///     Err("this needs a model".into())
/// }
///
/// graph! {
///     Desk<Ticket> {
///         nodes { triage }
///         START -> triage;
///         triage(is_sure) -> if is_sure { END } else { triage };
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let triage = stub!(Desk::triage)
///     .gives((Ticket::update(), false))
///     .gives((Ticket::update().topic("refund".into()), true));
/// assert_eq!(Desk.stub(triage).invoke(Ticket::default()).await?.topic, "refund");
/// # Ok(()) }
/// ```
///
/// A stub gives what its node's function gives inside `Ok`. So a routed value of another type does not
/// compile, and nor does a write to a field that the node may not write.
///
/// A node that is itself a graph has no such function, so name the type: `stub!(Desk::team ->
/// Update![Ticket: reply])`. That type is held to the subgraph's write set when the test is built,
/// though not by `cargo check`.
#[macro_export]
macro_rules! stub {
    ($first:ident $(:: $rest:ident)+ $(-> $output:ty)?) => {
        $crate::stub!(@graph [$first] $($rest)+ $(; $output)?)
    };
    (@graph [$($graph:ident)+] $node:ident $(; $output:ty)?) => {{
        let stub = $crate::Stub::__new($($graph)::+::$node, |query| $($graph)::+::__NODES.$node(query));
        $(let stub: $crate::Stub<_, _, $output> = stub;)?
        stub
    }};
    (@graph [$($graph:ident)+] $next:ident $($rest:ident)+ $(; $output:ty)?) => {
        $crate::stub!(@graph [$($graph)+ $next] $($rest)+ $(; $output)?)
    };
}

/// What a node does in a test, in place of its own work. [`stub!`] makes one.
///
/// Each call of the node takes the next reply, and a retry is a call too. A call that finds no reply
/// left goes to [`always`](Self::always), or else fails. The node's `#[retry]`, `#[timeout]` and
/// `#[on_error]` still apply.
#[must_use = "a stub does nothing until it is given to `Stubbing::stub`"]
pub struct Stub<S, Argument, Output> {
    node: NodeId,
    script: Mutex<Script<Output>>,
    always: Option<Always<S, Argument, Output>>,
}

type Always<S, Argument, Output> = Box<dyn Fn(&S, Argument) -> Result<Output> + Send + Sync>;
type Asker<Output> = Arc<dyn Fn(&TaskContext) -> BoxFuture<'_, Result<Output>> + Send + Sync>;

struct Script<Output> {
    replies: VecDeque<Reply<Output>>,
    /// The questions that tasks are waiting on, by each task's idempotency key.
    asking: HashMap<String, Asker<Output>>,
}

enum Reply<Output> {
    Ready(Result<Output>),
    Ask(Asker<Output>),
}

impl<S: State, Argument, Output: NodeOutput<S> + Send + 'static> Stub<S, Argument, Output> {
    #[doc(hidden)]
    pub fn __new<Clue, Node: Unpin>(
        node: NodeId,
        query: impl FnOnce(PhantomData<Query<S, Argument, Output, Clue>>) -> Node,
    ) -> Self {
        // The call does nothing, but it has rustc check the write set.
        query(PhantomData);
        let script = Script {
            replies: VecDeque::new(),
            asking: HashMap::new(),
        };
        Self {
            node,
            script: Mutex::new(script),
            always: None,
        }
    }

    /// Adds a reply that succeeds, with an update and any routed value.
    pub fn gives(self, output: Output) -> Self {
        self.then(Reply::Ready(Ok(output)))
    }

    /// Adds a reply that fails.
    pub fn fails(self, error: impl Into<BoxError>) -> Self {
        self.then(Reply::Ready(Err(error.into())))
    }

    /// Adds a reply that pauses the thread with a question, and makes its output from the answer.
    pub fn asks<Answer: DeserializeOwned + Send>(
        self,
        key: &str,
        question: impl Serialize + Send + Sync + 'static,
        output: impl Fn(Answer) -> Output + Send + Sync + 'static,
    ) -> Self {
        let parts = Arc::new((key.to_owned(), question, output));
        self.then(Reply::Ask(Arc::new(move |ctx| {
            let parts = parts.clone();
            Box::pin(async move {
                let (key, question, output) = &*parts;
                Ok(output(ctx.ask(key, question).await?))
            })
        })))
    }

    /// Replies to every call that comes after the other replies have been used up. `reply` gets the
    /// state and the edge's argument. Prefer it where the calls have no fixed order, as in a fan-out.
    pub fn always(
        mut self,
        reply: impl Fn(&S, Argument) -> Result<Output> + Send + Sync + 'static,
    ) -> Self {
        self.always = Some(Box::new(reply));
        self
    }

    fn then(self, reply: Reply<Output>) -> Self {
        lock(&self.script).replies.push_back(reply);
        self
    }

    /// A task that has asked keeps its reply until it has the answer.
    fn next_reply(&self, task: &str) -> Option<Reply<Output>> {
        let mut script = lock(&self.script);
        let asking = script.asking.get(task).cloned().map(Reply::Ask);
        let reply = asking.or_else(|| script.replies.pop_front())?;
        if let Reply::Ask(asker) = &reply {
            script.asking.insert(task.to_owned(), asker.clone());
        }
        Some(reply)
    }
}

impl<S: State, Argument: 'static, Output: NodeOutput<S> + Send + 'static> StandIn
    for Stub<S, Argument, Output>
{
    fn replaces(&self, node: NodeId) -> bool {
        node == self.node
    }

    fn call<'a>(
        &'a self,
        state: &'a (dyn Any + Send + Sync),
        ctx: &'a TaskContext,
        argument: Option<Erased>,
    ) -> BoxFuture<'a, Result<(Erased, Erased)>> {
        Box::pin(async move {
            let task = ctx.idempotency_key();
            let output = match (self.next_reply(&task), &self.always) {
                (Some(Reply::Ready(result)), _) => result,
                (Some(Reply::Ask(asker)), _) => {
                    let result = asker(ctx).await;
                    lock(&self.script).asking.remove(&task);
                    result
                }
                (None, Some(always)) => {
                    let given = state.downcast_ref().zip(typed(argument));
                    let (state, argument) = given.ok_or("the task's argument is missing")?;
                    always(state, argument)
                }
                (None, None) => {
                    Err(format!("the stub of `{:?}` has no reply left", self.node).into())
                }
            };
            output.map(testing::erase::<S, _>)
        })
    }
}

/// A node that is passed nothing takes `()` or `NoArgument`, depending on its form.
fn typed<Argument: 'static>(argument: Option<Erased>) -> Option<Argument> {
    let nothing: [Erased; 2] = [Box::new(()), Box::new(NoArgument)];
    let mut candidates = argument.into_iter().chain(nothing);
    candidates.find_map(|candidate| Some(*candidate.downcast().ok()?))
}

impl<S, Argument, Output> fmt::Debug for Stub<S, Argument, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stub!({:?})", self.node)
    }
}
