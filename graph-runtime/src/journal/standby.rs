//! A runtime on an OS thread of its own, which only renews overdue leases. It is needed because nodes that
//! compute can block every worker of the run's own runtime, and its timers with them.

use std::{
    future::pending,
    sync::{Arc, LazyLock},
    task::{Context, Wake, Waker},
    time::Duration,
};

use tokio::{
    runtime::{Builder, Handle},
    task::{JoinSet, coop::unconstrained},
    time::sleep,
};

static RUNTIME: LazyLock<Option<Handle>> = LazyLock::new(|| {
    let start = || {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        let thread = std::thread::Builder::new().name("graph-leases".into());
        thread.spawn(move || runtime.block_on(pending::<()>()))?;
        std::io::Result::Ok(handle)
    };
    let failed = |error: &_| tracing::warn!(%error, "a node that blocks may let its lease expire");
    start().inspect_err(failed).ok()
});

/// Spawns a task when it is first woken. The set aborts the task when it is dropped.
struct Spawner<F>(LazyLock<JoinSet<()>, F>);

impl<F: FnOnce() -> JoinSet<()>> Wake for Spawner<F> {
    fn wake(self: Arc<Self>) {
        LazyLock::force(&self.0);
    }
}

/// Runs `task` from the end of `delay` until the returned guard is dropped. Most runs end sooner, and for
/// them this is only a timer, since spawning a task and aborting it would each wake the thread.
pub(super) fn run_after(
    delay: Duration,
    task: impl Future<Output = ()> + Send + 'static,
) -> Option<impl Send> {
    let runtime = RUNTIME.as_ref()?;
    let spawner = Waker::from(Arc::new(Spawner(LazyLock::new(|| {
        let mut set = JoinSet::new();
        set.spawn_on(task, runtime);
        set
    }))));
    let _entered = runtime.enter();
    // A caller that has used up its budget would otherwise leave the timer unset.
    let mut timer = Box::pin(unconstrained(sleep(delay)));
    if (timer.as_mut().poll(&mut Context::from_waker(&spawner))).is_ready() {
        spawner.wake_by_ref();
    }
    Some((timer, spawner))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use tokio::task::coop::{consume_budget, has_budget_remaining};

    use super::*;

    #[tokio::test]
    async fn a_task_runs_while_its_caller_blocks_and_ends_with_its_guard() {
        while has_budget_remaining() {
            consume_budget().await;
        }
        let patience = Duration::from_secs(60);
        for delay in [Duration::ZERO, Duration::from_millis(20), patience * 60] {
            let (alive, news) = mpsc::channel();
            let guard = run_after(delay, async move {
                _ = alive.send(());
                pending().await
            });
            if delay < patience {
                assert_eq!(news.recv_timeout(patience), Ok(()));
            }
            drop(guard);
            let ended = Err(mpsc::RecvTimeoutError::Disconnected);
            assert_eq!(news.recv_timeout(patience), ended);
        }
    }
}
