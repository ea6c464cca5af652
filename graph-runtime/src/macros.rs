//! The function-like macros. Each passes `$crate` on to a proc macro, which has no other way to
//! name this crate.

/// Declares a graph, checks it, and compiles it into a state machine.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// pub struct Survey {
///     topics: Vec<String>,
///     #[reduce(append)]
///     notes: Vec<String>,
/// }
///
/// async fn read(_: &Survey, _: &Context, topic: String) -> Result<Update![Survey: notes]> {
///     Ok(Survey::update().notes(vec![format!("about {topic}")]))
/// }
///
/// enum Verdict {
///     Enough,
///     Thin,
/// }
///
/// async fn judge(survey: &Survey) -> Result<((), Verdict)> {
///     Ok(((), if survey.notes.len() < 4 { Verdict::Thin } else { Verdict::Enough }))
/// }
///
/// graph! {
///     /// Reads about every topic at once, until there are enough notes.
///     pub Research<Survey> {
///         nodes {
///             #[retry(3)] #[timeout(30s)] #[concurrency(8)] read,
///             review = judge,
///         }
///         START -> for topic in state.topics.clone() => read(topic);
///         read -> review;
///         review(verdict) -> match verdict {
///             Verdict::Enough => END,
///             Verdict::Thin => for topic in state.topics.clone() => read(topic),
///         };
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let topics = vec!["tides".into(), "winds".into()];
/// assert_eq!(Research.invoke(Survey { topics, notes: vec![] }).await?.notes.len(), 4);
/// # Ok(()) }
/// ```
///
/// The header is `Name<State>` or `Name<State, Deps>`, with `-> Exit` after it for typed exits. It
/// makes a unit struct that is a [`Graph`](crate::Graph), or that becomes one by `.with(deps)`. The
/// struct has a `MERMAID` const, and a [`NodeId`](crate::NodeId) const for each node, as in `Research::read`.
///
/// | A node | Takes |
/// | --- | --- |
/// | `async fn(&State)` | the state |
/// | `async fn(&State, &Context<Deps>)` | also the graph's deps, and all of [`TaskContext`](crate::TaskContext) |
/// | `async fn(&State, &Context<Deps>, Arg)` | also what its edge passes |
/// | `name = expression` | any of those, an async closure, a [`Node`](crate::Node), or a graph; the expression can use `deps` |
///
/// | It returns | To |
/// | --- | --- |
/// | `Result<Update<State>>` | write any fields |
/// | `Result<Update![State: a, b]>` | write only those, and so [share a step](crate::Update!) |
/// | `Result<()>` | write nothing |
/// | `Result<(Update<State>, T)>`, `Result<((), T)>` | also give its route a `T` |
///
/// | Edge | Meaning |
/// | --- | --- |
/// | `a -> b -> c;` | b follows a, and c follows b |
/// | `a -> [b, c];` | b and c run at the same time |
/// | `[b, c] -> d;` | d runs once both have |
/// | `a \| b -> c;` | c follows either |
/// | `a -> if state.ok { b } else { END };` | a route on `state` and `deps` |
/// | `a(out) -> match out { P => b, _ => END };` | a route on what a returned |
/// | `a -> b(value);` | passes b an argument |
/// | `a -> for x in list => b(x);` | one task of b for each item |
/// | `a -> END(value);` | a typed exit |
///
/// | On a node | Meaning |
/// | --- | --- |
/// | `#[retry(3)]` | up to 3 attempts; options are `backoff`, `max_backoff`, `factor`, `jitter`, `when` and `resume` |
/// | `#[timeout(30s)]` | a limit on each attempt |
/// | `#[on_error(fallback)]` | a function that stands in once the node has failed for good |
/// | `#[concurrency(8)]` | the most of its tasks that run at once |
/// | `#[defer]` | it waits until nothing else is left to run |
/// | `#[alias(old_name)]` | a name that stored threads may know it by |
/// | `#[allow(..)]` | `write_conflict`, `stalled_join` or `uneven_merge`; also on the graph |
///
/// A promise is an attribute that the compiler proves for every run. If some run breaks it, the error
/// shows the shortest one.
///
/// | Promise | Whenever the node starts |
/// | --- | --- |
/// | `#[after(a, b)]` | a and b have finished in earlier steps |
/// | `#[after(a, unchanged(f))]` | a has finished, and no other node that may write f has run in or since that step |
/// | `#[at_most_once]` | it is the node's only task in the whole run |
/// | `#[needs(f, g)]` | for each field, a node whose `Update![..]` names it has finished in an earlier step |
#[macro_export]
macro_rules! graph {
    ($($graph:tt)*) => {
        $crate::__private::graph! { ($crate) $($graph)* }
    };
}

/// The type of an [`Update`](type@crate::Update) that may write only the fields named, in any order.
///
/// Nodes that can share a step return it, which is how `graph!` knows that they do not clash.
/// `replace field` also allows `replace_field`, which counts as overwriting.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone)]
/// struct Trip {
///     flight: String,
///     hotel: String,
///     #[reduce(append)]
///     notes: Vec<String>,
/// }
///
/// async fn book_flight(_: &Trip) -> Result<Update![Trip: flight, notes]> {
///     Ok(Trip::update().flight("EF 12".into()).notes(vec!["window seat".into()]))
/// }
/// ```
#[macro_export]
macro_rules! Update {
    ($($fields:tt)*) => {
        $crate::__private::update! { ($crate) $($fields)* }
    };
}
