//! Counts what every model call within a piece of work costs, however deep in tools, hooks and
//! subgraphs the call is made.
//!
//! A call finds its meter in a task-local. A subgraph may run on a tokio task of its own, which has no
//! task-locals, so each open meter is also listed under the idempotency key of its graph's task. That
//! key begins the key of every task below it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use graph_runtime::{Result, TaskContext};

use crate::effect_log::EffectLog;
use crate::{Usage, lock};

tokio::task_local! {
    /// The innermost meter around the code that is being polled, or `None` where nothing is counted.
    static CURRENT: Option<Arc<Meter>>;
}

static OPEN: Mutex<BTreeMap<String, Vec<Arc<Meter>>>> = Mutex::new(BTreeMap::new());

struct Meter {
    /// The start of the keys under which the work calls its subgraphs.
    call_keys: String,
    outer: Option<Arc<Meter>>,
    charges: EffectLog<Usage>,
}

/// Runs `work`, and gives its result and what its model calls cost.
///
/// With a `log_key`, the cost includes the calls that the work made before a pause, a failure or a
/// crash. Work that finishes as soon as its model has replied stores nothing for that.
pub(crate) async fn measure<T>(
    task: &TaskContext,
    call_keys: &str,
    log_key: Option<String>,
    work: impl Future<Output = Result<T>>,
) -> Result<(T, Usage)> {
    let listed = Listed::open(task, call_keys);
    let meter = &listed.meter;
    let work = CURRENT.scope(Some(meter.clone()), Box::pin(work));
    let (value, charges) = meter.charges.keep_during(task, log_key, work).await?;
    Ok((value, charges.into_iter().sum()))
}

/// Adds a reply's cost to each meter around the call.
pub(crate) fn charge(task: Option<&TaskContext>, usage: Usage) {
    let innermost = innermost(task);
    for meter in std::iter::successors(innermost.as_ref(), |meter| meter.outer.as_ref()) {
        meter.charges.add(usage);
    }
}

/// Runs work whose model calls are counted in another way.
pub(crate) async fn exempt<T>(work: impl Future<Output = T>) -> T {
    CURRENT.scope(None, work).await
}

/// The part of `measured` that `counted` leaves out.
pub(crate) fn uncounted(measured: Usage, counted: Usage) -> Usage {
    Usage {
        input: measured.input.saturating_sub(counted.input),
        output: measured.output.saturating_sub(counted.output),
        cached: measured.cached.saturating_sub(counted.cached),
        cache_written: measured.cache_written.saturating_sub(counted.cache_written),
        reasoning: measured.reasoning.saturating_sub(counted.reasoning),
        unreported: measured.unreported.saturating_sub(counted.unreported),
    }
}

fn innermost(task: Option<&TaskContext>) -> Option<Arc<Meter>> {
    CURRENT.try_get().unwrap_or_else(|_| {
        let task = task.filter(|task| !task.path().is_empty())?;
        let (key, open) = (task.idempotency_key(), lock(&OPEN));
        key.rmatch_indices('/').find_map(|(end, _)| {
            let (meters, below) = (open.get(&key[..end])?, &key[end + 1..]);
            let caller = meters.iter().rfind(|m| below.starts_with(&m.call_keys));
            caller.or(meters.first()).cloned()
        })
    })
}

/// Keeps a meter in [`OPEN`] until its work ends or is dropped.
struct Listed {
    task_key: String,
    meter: Arc<Meter>,
}

impl Listed {
    fn open(task: &TaskContext, call_keys: &str) -> Self {
        let meter = Arc::new(Meter {
            call_keys: call_keys.to_owned(),
            outer: innermost(Some(task)),
            charges: EffectLog::new(),
        });
        let task_key = task.idempotency_key();
        let mut open = lock(&OPEN);
        open.entry(task_key.clone())
            .or_default()
            .push(meter.clone());
        Self { task_key, meter }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let mut open = lock(&OPEN);
        let meters = open.entry(self.task_key.clone()).or_default();
        meters.retain(|meter| !Arc::ptr_eq(meter, &self.meter));
        if meters.is_empty() {
            open.remove(&self.task_key);
        }
    }
}
