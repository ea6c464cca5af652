//! Counts what every model call within a piece of work costs, however deep in tools, hooks and
//! subgraphs the call is made. A meter may also hold the work to a turn's limits.
//!
//! A call finds its meter in a task-local. A subgraph may run on a tokio task of its own, which has no
//! task-locals, so each open meter is also listed under the idempotency key of its graph's task. That
//! key begins the key of every task below it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use graph_runtime::{Result, TaskContext};

use crate::effect_log::EffectLog;
use crate::limits::{Allowance, Reservation};
use crate::message::mark::Tally;
use crate::{Limit, Usage, lock};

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
    allowance: Option<Arc<Allowance>>,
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
    let listed = Listed::open(task, call_keys, None);
    let meter = &listed.meter;
    let work = CURRENT.scope(Some(meter.clone()), Box::pin(work));
    let (value, charges) = meter.charges.keep_during(task, log_key, work).await?;
    Ok((value, charges.into_iter().sum()))
}

/// Runs `work` within an allowance, and gives its result and what it spent. With a `log_key`, what it
/// spent before a pause, a failure or a crash counts from the start.
pub(crate) async fn limit<T>(
    task: &TaskContext,
    allowance: Allowance,
    log_key: Option<String>,
    work: impl Future<Output = Result<T>>,
) -> Result<(T, Tally)> {
    let allowance = Arc::new(allowance);
    let listed = Listed::open(task, "", Some(allowance.clone()));
    let work = CURRENT.scope(Some(listed.meter.clone()), Box::pin(work));
    let value = match log_key {
        Some(key) => {
            let (log, recall) = (&allowance.log, |earlier: &[_]| allowance.recall(earlier));
            log.recall_and_keep_during(task, key, recall, work).await?.0
        }
        None => work.await?,
    };
    Ok((value, allowance.spent()))
}

/// Makes room for a model call in each allowance around it.
pub(crate) fn reserve(task: Option<&TaskContext>) -> Result<Vec<Reservation>, Limit> {
    allowances(task).map(Allowance::reserve).collect()
}

/// Counts the call at `index` of a reply in each allowance around it, and tells whether it may run.
pub(crate) fn admit_tool_call(task: &TaskContext, reply_id: &str, index: usize) -> bool {
    let refusals = allowances(Some(task)).filter(|allowance| {
        let key = format!("{} {reply_id} {index}", task.idempotency_key());
        !allowance.admit_tool_call(&key)
    });
    refusals.count() == 0
}

/// Adds a reply's cost to each meter around the call.
pub(crate) fn charge(task: Option<&TaskContext>, usage: Usage) {
    meters(task).for_each(|meter| meter.charges.add(usage));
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

fn allowances(task: Option<&TaskContext>) -> impl Iterator<Item = Arc<Allowance>> {
    meters(task).filter_map(|meter| meter.allowance.clone())
}

fn meters(task: Option<&TaskContext>) -> impl Iterator<Item = Arc<Meter>> {
    std::iter::successors(innermost(task), |meter| meter.outer.clone())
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
    fn open(task: &TaskContext, call_keys: &str, allowance: Option<Arc<Allowance>>) -> Self {
        let meter = Arc::new(Meter {
            call_keys: call_keys.to_owned(),
            outer: innermost(Some(task)),
            charges: EffectLog::new(),
            allowance,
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
