//! `counts WORKLOAD SIZE` prints the allocations and state clones that SIZE more steps add to a
//! run. It is apart from `ours`, whose timings a counting allocator would spoil.

use std::{alloc::System, env, sync::atomic::Ordering};

use engines::{CLONES, chat, count, streamed};
use harness::Result;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

async fn allocations_and_clones(workload: &str, size: usize) -> Result<(usize, usize)> {
    let region = Region::new(ALLOCATOR);
    match workload {
        "loop" => _ = count(size).await?,
        "loop-stream" => _ = streamed(count(size), size).await?,
        "chat" => _ = chat(size).await?,
        "chat-stream" => _ = streamed(chat(size), size).await?,
        _ => return Err(format!("cannot count `{workload}`").into()),
    }
    let heap = region.change();
    let clones = CLONES.swap(0, Ordering::Relaxed);
    Ok((heap.allocations + heap.reallocations, clones))
}

// One thread, so that no worker's start-up is counted.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [workload, size] = &arguments[..] else {
        return Err("expected WORKLOAD SIZE".into());
    };
    let size = size.parse()?;
    // tokio allocates the first time that a long run yields to it.
    allocations_and_clones(workload, 2 * size).await?;
    let long = allocations_and_clones(workload, 2 * size).await?;
    let short = allocations_and_clones(workload, size).await?;
    let (allocations, clones) = (long.0 - short.0, long.1 - short.1);
    println!(r#"{{"allocations": {allocations}, "clones": {clones}}}"#);
    Ok(())
}
