//! Random runs, with pauses and forks, in which each call to the store fails in turn.

mod maze;

use std::collections::{BTreeMap, HashSet};

use graph_runtime::{Run, Thread, store::MemoryStore};

use crate::support::{
    tap::{Fault, Tap},
    *,
};
use maze::{Maze, Visit, Walk, World};

const FAULTS: [Fault; 3] = [Fault::Refused, Fault::Unanswered, Fault::Crash];

on_every_store! { a_fault_at_any_call_changes_nothing }

/// One run, with the kinds of fault taken in rotation.
async fn a_fault_at_any_call_changes_nothing(store: AnyStore) -> Result<()> {
    check(&store, 0, |call| [FAULTS[call % 3]]).await
}

/// Set `GRAPH_FAULT_SEEDS` to try more runs.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_kind_of_fault_at_any_call_changes_a_random_run() -> Result<()> {
    let seeds = std::env::var("GRAPH_FAULT_SEEDS").map_or(Ok(2), |count| count.parse())?;
    for seed in 1..=seeds {
        let store: AnyStore = std::sync::Arc::new(MemoryStore::new());
        check(&store, seed, |_| FAULTS).await?;
    }
    Ok(())
}

async fn check<const N: usize>(
    store: &AnyStore,
    seed: u64,
    faults: impl Fn(usize) -> [Fault; N],
) -> Result<()> {
    let mut calm = Trial::new(store, seed, None)?;
    calm.play().await?;
    let history = calm.check_history(&calm.live).await?;

    let (mut world, mut input) = (World::default(), Walk::default());
    (world.unattended, input.seed) = (true, seed);
    assert_eq!(calm.results[0], Maze.with(world).invoke(input).await?);

    let mut failures = 0;
    for call in 0..calm.tap.calls() {
        for fault in faults(call) {
            println!("seed {seed}: {fault:?} at call {call}");
            let mut trial = Trial::new(store, seed, Some((call, fault)))?;
            trial.play().await?;
            assert_eq!(trial.results, calm.results);
            assert_eq!(trial.check_history(&calm.live).await?, history);
            trial.check_no_saved_work_ran_again();
            failures += trial.wrecks.len();
            trial.observer.delete().await?;
        }
    }
    assert!(failures > N * calm.tap.calls() / 2, "too few faults struck");
    Ok(())
}

/// The state that a run held, by branch and step.
type Live = BTreeMap<(u8, u64), Walk>;

struct Trial {
    seed: u64,
    world: World,
    tap: std::sync::Arc<graph_testing::hook::Hooked<Tap>>,
    thread: Thread<Walk>,
    /// The same thread, around the tap.
    observer: Thread<Walk>,
    live: Live,
    /// The final state of each branch.
    results: Vec<Walk>,
    /// What was stored after each failure, and how many visits came before.
    wrecks: Vec<(Status<Walk>, usize)>,
}

impl Trial {
    fn new(store: &AnyStore, seed: u64, fault: Option<(usize, Fault)>) -> Result<Self> {
        let (world, tap, id) = (World::default(), Tap::new(store, fault), unique());
        let graph = Maze.with(world.clone());
        let lease = std::time::Duration::from_secs(600);
        Ok(Self {
            thread: graph.thread(&tap, &id)?.take_over().lease(lease),
            observer: graph.thread(store, &id)?.take_over(),
            seed,
            world,
            tap,
            live: Live::new(),
            results: Vec::new(),
            wrecks: Vec::new(),
        })
    }

    /// Runs to the end, then forks that branch, and then forks the fork.
    async fn play(&mut self) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        while self.observer.history(None, 1).await?.is_empty() {
            let input = Walk::update().seed(self.seed);
            self.run(self.thread.invoke(input)).await?;
        }
        let mut end = self.finish().await?;
        for (branch, most_back) in [(1, 4), (2, 2)] {
            let at = CheckpointId(end.0 - random.u64(1..=most_back));
            let update = Walk::update().branch(branch).seed(random.u64(..1000));
            let Status {
                mut state,
                checkpoint,
                ..
            } = self.observer.status_at(at).await?;
            state.apply(update.clone())?;
            self.live.insert((branch, checkpoint.step), state);
            while self.observer.history(None, 1).await?[0].id == end {
                let forked = self.thread.edit(update.clone()).at(at).await;
                self.survive(forked).await?;
            }
            end = self.finish().await?;
        }
        Ok(())
    }

    /// Resumes until the branch is finished, answering one question at a time.
    async fn finish(&mut self) -> Result<CheckpointId> {
        loop {
            let status = self.observer.status().await?;
            if status.state.lap > maze::LAPS {
                self.results.push(status.state);
                return Ok(status.checkpoint.id);
            }
            let resume = self.thread.resume();
            self.run(match status.questions.last() {
                Some(question) => resume.answer(&question.id, &question.value),
                None => resume,
            })
            .await?;
        }
    }

    async fn run(&mut self, run: Run<Outcome<Walk>>) -> Result<()> {
        let mut events = run.topics(Topics::STATE).stream();
        while let Some(event) = events.next().await {
            if let (EventKind::State { state, .. }, true) = (&event.kind, event.path.is_empty()) {
                let walk: &Walk = state.get().unwrap();
                self.live.insert((walk.branch, event.step), walk.clone());
            }
        }
        self.survive(events.finish().await).await
    }

    async fn survive<T: std::fmt::Debug>(&mut self, result: Result<T, RunError>) -> Result<()> {
        self.tap.revive();
        if result.is_err() {
            refused(result, ErrorKind::Store, "injected");
            if !self.observer.history(None, 1).await?.is_empty() {
                let status = self.observer.status().await?;
                let visits = self.world.visits.lock().unwrap().len();
                self.wrecks.push((status, visits));
            }
        }
        Ok(())
    }

    /// Checks that each checkpoint reloads to the state that was live, and gives the tree's shape.
    async fn check_history(&self, live: &Live) -> Result<Vec<String>> {
        let mut shape = Vec::new();
        for info in self.observer.history(None, usize::MAX).await? {
            let state = self.observer.status_at(info.id).await?.state;
            assert!(state == live[&(state.branch, info.step)], "at {info:?}");
            let place = (info.id, info.parent, state.branch, info.step);
            shape.push(format!("{place:?} {:?} {:?}", info.last, info.next));
        }
        assert_eq!(shape.len(), live.len());
        Ok(shape)
    }

    fn check_no_saved_work_ran_again(&self) {
        assert_eq!(self.world.repeated.all(), [""; 0]);
        let visits = self.world.visits.lock().unwrap();
        for (stored, before) in &self.wrecks {
            let later = visits[*before..].iter();
            let later = Vec::from_iter(later.filter(|visit| visit.branch == stored.state.branch));
            let outermost = later.iter().filter(|visit| visit.path.is_empty());
            only_unfinished_ran(outermost.copied(), stored.checkpoint.step, &stored.next);
            for inner in &stored.subgraphs {
                let within = later.iter().filter(|visit| visit.path == inner.path);
                let this_lap = within.filter(|visit| visit.lap == stored.state.lap);
                only_unfinished_ran(this_lap.copied(), inner.step, &inner.next);
            }
        }
    }
}

fn only_unfinished_ran<'a>(visits: impl Iterator<Item = &'a Visit>, step: u64, next: &[String]) {
    let (mut unfinished, mut seen) = (next.to_vec(), HashSet::new());
    for visit in visits {
        assert!(visit.step > step, "{visit:?} was in a stored step");
        if visit.step == step + 1 && seen.insert(visit.task.to_string()) {
            let place = unfinished
                .iter()
                .position(|n| n == visit.task.node().name());
            unfinished.remove(place.unwrap_or_else(|| panic!("{visit:?} had been saved")));
        }
    }
}
