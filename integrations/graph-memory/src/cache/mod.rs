//! A wrapper that keeps a node's results.

mod forms;

use std::{
    any::{Any, TypeId},
    collections::{BTreeMap, VecDeque},
    fmt,
    marker::PhantomData,
    sync::{Arc, Mutex},
    time::Duration,
};

use graph_runtime::{Context, Node, Result, State, Value, async_trait};
use serde::Serialize;
use tokio::time::Instant;

use crate::lock;
pub use forms::Cacheable;

/// The results of nodes, kept in this process for a time. Clones share them.
///
/// A graph makes its nodes anew for each task, so keep the cache in the graph's deps or in a static.
///
/// ```
/// use std::time::Duration;
///
/// use graph_memory::Cache;
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Trip {
///     city: String,
///     weather: String,
/// }
///
/// async fn forecast(trip: &Trip) -> Result<Update![Trip: weather]> {
///     Ok(Trip::update().weather(format!("Rain in {}.", trip.city)))
/// }
///
/// graph! {
///     Planner<Trip, Cache> {
///         nodes { look = deps.node("forecast", forecast, |trip, _, _| Ok(trip.city.clone())) }
///         START -> look -> END;
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let planner = Planner.with(Cache::new(Duration::from_mins(10), 1000));
/// let trip = planner.invoke(Trip { city: "Oslo".into(), ..Trip::default() }).await?;
/// assert_eq!(trip.weather, "Rain in Oslo.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Cache {
    ttl: Duration,
    capacity: usize,
    shelf: Arc<Mutex<Shelf>>,
}

/// A node's name, the type of its result, and the user's key.
type Key = Arc<(&'static str, TypeId, Value)>;
type Kept = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
struct Shelf {
    results: BTreeMap<Key, Kept>,
    /// When each was stored. All live equally long, so the first is the next to expire.
    ages: VecDeque<(Instant, Key)>,
}

impl Cache {
    /// A cache that keeps each result for `ttl`. Past `capacity` results, it drops the oldest.
    pub fn new(ttl: Duration, capacity: usize) -> Self {
        let shelf = Arc::default();
        Self {
            ttl,
            capacity,
            shelf,
        }
    }

    /// A node that runs `node` only if there is no result under this `name` and key. It may write the
    /// same fields as `node`, and gives the same value to route on. Errors and pauses are not kept.
    ///
    /// `key` is given the state, the context and the node's argument. All runs share the results, so
    /// the key must hold all that the result depends on, such as the signed-in user.
    pub fn node<S, Deps, Output, Arg, Form, N, F, K>(
        &self,
        name: &'static str,
        node: N,
        key: F,
    ) -> impl Node<S, Deps, Output, Arg> + use<S, Deps, Output, Arg, Form, N, F, K>
    where
        S: State,
        Deps: Send + Sync,
        Output: Clone + Send + Sync + 'static,
        Arg: Send + 'static,
        N: Cacheable<S, Deps, Output, Arg, Form>,
        F: Fn(&S, &Context<Deps>, &Arg) -> Result<K> + Send + Sync,
        K: Serialize,
    {
        Cached {
            cache: self.clone(),
            name,
            node,
            key,
            form: PhantomData,
        }
    }

    /// Forgets every result.
    pub fn clear(&self) {
        let _dropped_after_the_lock = std::mem::take(&mut *lock(&self.shelf));
    }

    /// Applies `change` to a shelf that holds no expired results, and then trims it to its capacity.
    fn with_shelf<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> T {
        // A result's `Drop` is the user's code, so it runs after the lock is freed.
        let mut evicted = Vec::new();
        let mut shelf = lock(&self.shelf);
        let Shelf { results, ages } = &mut *shelf;
        while let Some((_, key)) = ages.pop_front_if(|(stored, _)| stored.elapsed() >= self.ttl) {
            evicted.push(results.remove(&key));
        }
        let outcome = change(&mut shelf);
        if shelf.ages.len() > self.capacity
            && let Some((_, key)) = shelf.ages.pop_front()
        {
            evicted.push(shelf.results.remove(&key));
        }
        outcome
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache")
            .field("ttl", &self.ttl)
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}

struct Cached<N, F, Form> {
    cache: Cache,
    name: &'static str,
    node: N,
    key: F,
    form: PhantomData<fn() -> Form>,
}

#[async_trait]
impl<S, Deps, Output, Arg, Form, N, F, K> Node<S, Deps, Output, Arg> for Cached<N, F, Form>
where
    S: State,
    Deps: Send + Sync,
    Output: Clone + Send + Sync + 'static,
    Arg: Send + 'static,
    N: Cacheable<S, Deps, Output, Arg, Form>,
    F: Fn(&S, &Context<Deps>, &Arg) -> Result<K> + Send + Sync,
    K: Serialize,
{
    async fn run(&self, state: &S, ctx: &Context<Deps>, argument: Arg) -> Result<Output> {
        let key = Value::of(&(self.key)(state, ctx, &argument)?)?;
        let key = Arc::new((self.name, TypeId::of::<Output>(), key));
        let kept = (self.cache).with_shelf(|shelf| shelf.results.get(&key).cloned());
        if let Some(output) = kept.and_then(|kept| kept.downcast::<Output>().ok()) {
            return Ok(Arc::unwrap_or_clone(output));
        }
        let output = self.node.__run(state, ctx, argument).await?;
        let copy: Kept = Arc::new(output.clone());
        self.cache.with_shelf(|shelf| {
            // A task that began at the same time may have finished first.
            if !shelf.results.contains_key(&key) {
                shelf.results.insert(key.clone(), copy.clone());
                shelf.ages.push_back((Instant::now(), key));
            }
        });
        Ok(output)
    }
}
