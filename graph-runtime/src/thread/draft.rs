//! How an edit turns one checkpoint, and the work saved since, into another.

use std::sync::Arc;

use super::{
    CheckpointId, Origin,
    address::Address,
    entries::{Entries, Slot},
    journal::Journal,
    log::Log,
    record::{Checkpoint, Hold, Named, Work},
    session::Handle,
    status::next_tasks,
    writer::Writer,
};
use crate::{
    ErrorKind, NodeId, Path, RunError, State, Stored, Topology, Update, Value, ValueError,
    layout::{Layout, Source, Target},
    machine::Done,
    run::{
        frontier::{Frontier, Ran, Seen},
        recorder::Recorder,
    },
    state::{change::Op, stored::StateCodec},
};

/// A checkpoint that is being changed into a new one.
pub(super) struct Draft<'a, S: State> {
    handle: &'a Handle<S>,
    journal: Arc<Journal>,
    log: Box<Log<S>>,
    state: S,
    checkpoint: Checkpoint,
    work: Entries,
    /// Whether the next step keeps its idempotency keys. A fork's never does, since the original
    /// branch may have used them.
    same_step: bool,
}

impl<'a, S: Stored> Draft<'a, S> {
    pub async fn open(
        handle: &'a Handle<S>,
        writer: Arc<Writer>,
        at: Option<CheckpointId>,
    ) -> Result<Self, RunError> {
        let mut loaded = handle.newest_if_open().await?;
        let newest = loaded.id;
        if let Some(at) = at.filter(|at| at.0 != newest) {
            loaded = handle.history().at(at.0).await?;
        }
        let mut work = std::mem::take(&mut loaded.entries);
        let journal = handle.journal(writer, newest, Some(&mut loaded));
        let mut log = Log::new(journal.clone(), handle.translator()?);
        let state = log.load_state(&loaded.state)?;

        let root = Address::default();
        let is_fork = loaded.id != newest;

        work.remove(&root, Slot::Failure, |entry| {
            matches!(entry.work, Work::Failure(_))
        });
        if is_fork {
            log.needs_snapshot = true;
            work.insert(root, Work::Hold(Hold::Reached));
        }
        let mut checkpoint = loaded.head.checkpoint;
        checkpoint.origin = if is_fork { Origin::Fork } else { Origin::Edit };
        Ok(Self {
            handle,
            journal,
            log,
            state,
            checkpoint,
            work,
            same_step: !is_fork,
        })
    }

    fn apply(
        &mut self,
        update: Update<S>,
        ran: &[Ran],
        frontier: &Frontier,
    ) -> Result<(), RunError> {
        let mut staged = Default::default();
        S::__stage(&self.state, &mut staged, update)?;
        self.log.apply(&mut self.state, staged, ran, frontier)
    }

    pub fn keep_route(&mut self, update: Update<S>) -> Result<(), RunError> {
        edit_copies::<S>(&mut self.work, &Address::default(), 0, &update)?;
        self.apply(update, &[], &Frontier::default())
    }

    pub fn edit_subgraph<C: Stored>(
        &mut self,
        path: &Path,
        graph: &str,
        update: &Update<C>,
    ) -> Result<(), RunError> {
        for address in self.work.subgraphs() {
            if let Some((found, _)) = self.work.subgraph(&address)?
                && (&found.path, &*found.graph) == (path, graph)
            {
                return edit_copies::<C>(&mut self.work, &address, found.state_depth, update);
            }
        }
        Err(invalid(format!("no `{graph}` is under way at `{path}`")))
    }

    pub fn route_again(&mut self, update: Update<S>) -> Result<(), RunError> {
        let position = &self.checkpoint.position;
        let ran = self.log.translator.load_ran(&position.last)?;
        let frontier = self.log.translator.load_frontier(&position.before)?;
        self.follow(update, ran, frontier, &[])
    }

    pub fn stand_in(
        &mut self,
        node: NodeId,
        update: Update<S>,
        returned: Option<Result<Value, ValueError>>,
    ) -> Result<(), RunError> {
        let translator = &self.log.translator;
        let layout = translator.layout;
        if node.graph() != Topology(layout) {
            return Err(invalid(format!(
                "`{node:?}` is not a node of `{}`",
                layout.name
            )));
        }
        let returned = returned.transpose().map_err(RunError::unstorable)?;
        let returned = translator
            .load_returned(node.index, returned.as_ref())
            .map_err(|cause| {
                let message =
                    format!("`{node}` needs `.returning(..)` a value that its route can match");
                invalid(message).caused_by(cause.into())
            })?;

        let root = Address::default();
        let next = next_tasks(&root, &self.checkpoint);
        let next: Vec<_> = next
            .map(|(task, named)| (task, layout.find(&named.node)))
            .collect();
        let its_own = next.iter().filter(|(_, of)| *of == Some(node.index));
        let unfinished = |(task, _): &&(Address, _)| self.work.get(task, Slot::Result).is_none();
        let own_task = its_own.clone().find(unfinished).or(its_own.clone().next());
        if let Some((task, _)) = own_task.filter(|_| next.len() > 1) {
            self.state.clone().apply(update.clone())?;
            let result = translator.store_result(node.index, &Done { update, returned })?;
            self.work.remove(task, Slot::FIRST, |_| true);
            self.work.insert(task.clone(), Work::Result(result));
            return Ok(());
        }

        let outdated = downstream(layout, node.index);
        let mut frontier = translator.load_frontier(&self.checkpoint.position.after)?;
        frontier.next.retain(|task| !outdated[task.node]);
        let kept = next
            .into_iter()
            .filter(|(_, of)| of.is_some_and(|of| !outdated[of]));
        let kept: Vec<_> = kept.map(|(task, _)| task).collect();
        if kept.is_empty() {
            self.checkpoint.step += 1;
        }
        if self.checkpoint.position.after.next.is_empty() {
            // The turn had finished, and its ends and exits no longer count.
            frontier.waiting = None;
        }
        self.follow(
            update,
            vec![(Source::Node(node.index), returned)],
            frontier,
            &kept,
        )
    }

    /// Applies `update` and follows the edges of what `ran`. Only the `kept` tasks keep their work.
    fn follow(
        &mut self,
        update: Update<S>,
        ran: Vec<Ran>,
        mut frontier: Frontier,
        kept: &[Address],
    ) -> Result<(), RunError> {
        self.apply(update, &ran, &frontier)?;
        let (engine, state) = (&self.handle.engine, &self.state);
        frontier.advance(engine.layout(), ran, Seen::Tasks, |from, returned, next| {
            engine.route(from, returned, state, next);
        })?;
        let mut position = self.log.position(&frontier)?;
        if !kept.is_empty() {
            keep_former_names(
                engine.layout(),
                &self.checkpoint.position.after.next,
                &mut position.after.next,
            );
        }
        let same_tasks = position.after.next == self.checkpoint.position.after.next;
        self.checkpoint.position = position;
        self.same_step &= !kept.is_empty();
        let root = Address::default();
        self.work
            .remove(&root, Slot::FIRST, |entry| match entry.work {
                Work::Hold(_) if entry.address == root => !same_tasks,
                _ => !kept.iter().any(|task| entry.address.below(task).is_some()),
            });
        Ok(())
    }

    pub async fn save(mut self) -> Result<CheckpointId, RunError> {
        let root = Address::default();
        match self.work.get(&root, Slot::Hold) {
            Some(Work::Hold(Hold::Reached | Hold::Passed)) => {
                self.work.insert(root, Work::Hold(Hold::Reached))
            }
            _ => self.work.insert(root, Work::Hold(Hold::Edited)),
        }
        if !self.same_step {
            self.journal.page().nonce = crate::random();
        }
        let Checkpoint {
            step,
            origin,
            position,
            ..
        } = self.checkpoint;
        let checkpoint = self.log.draft(step, origin, &self.state, position)?;
        let id = self.journal.checkpoint(checkpoint, Some(self.work))?;
        self.journal.flush().await.map(|()| CheckpointId(id))
    }
}

/// Saved work goes by the name that its node had then, so tasks that are kept must go by it too.
fn keep_former_names(layout: &Layout, former: &[Named], tasks: &mut [Named]) {
    for same_node in former.chunk_by(|a, b| a.node == b.node) {
        let (name, node) = (&same_node[0].node, layout.find(&same_node[0].node));
        let its_tasks = tasks
            .iter_mut()
            .filter(|task| layout.find(&task.node) == node);
        its_tasks.for_each(|task| task.node.clone_from(name));
    }
}

/// For each node, whether it is `from` or lies after it short of a join.
fn downstream(layout: &Layout, from: usize) -> Vec<bool> {
    let mut reached = vec![false; layout.nodes.len()];
    let mut pending = vec![from];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            let edges = layout
                .edges
                .iter()
                .filter(|edge| edge.from == Source::Node(node));
            pending.extend(edges.filter_map(|edge| match edge.to {
                Target::Node(target) => Some(target),
                Target::End => None,
            }));
        }
    }
    reached
}

/// Applies `update` to the subgraph at `outer`, if there is one, and to all within it that work on a
/// copy of the same state.
fn edit_copies<C: Stored>(
    work: &mut Entries,
    outer: &Address,
    state_depth: usize,
    update: &Update<C>,
) -> Result<(), RunError> {
    let codec = StateCodec::<C>::NEW;
    let misfit = |cause| {
        RunError::from_value(
            ErrorKind::Incompatible,
            "a subgraph's state cannot be read",
            cause,
        )
    };
    let changes = codec.changes(update).map_err(RunError::unstorable)?;
    for address in work.subgraphs() {
        let Some((mut subgraph, stored)) = work.subgraph(&address)? else {
            continue;
        };
        if address.below(outer).is_none() || subgraph.state_depth != state_depth {
            continue;
        }
        if stored.version != codec.version && !subgraph.handed.is_empty() {
            return Err(misfit(ValueError::new(
                "it has saved writes to an earlier version",
            )));
        }
        let mut state = (codec.load)(stored.version, &stored.fields).map_err(misfit)?;
        state.apply(update.clone())?;
        subgraph.checkpoint.snapshot = Some(codec.version);
        subgraph.checkpoint.effects = codec.snapshot(&state).map_err(RunError::unstorable)?;
        if address != *outer {
            // Its parent has the edit already, and must not lose it to what this wrote earlier.
            let overwritten =
                |field: &[String]| changes.iter().any(|c| c.op == Op::Set && c.field == field);
            subgraph
                .handed
                .retain(|earlier| !overwritten(&earlier.field));
        } else if state_depth < subgraph.path.segments().len() {
            subgraph.handed.extend(changes.iter().cloned());
        }
        work.remove(&address, Slot::FIRST, |entry| {
            entry.address == address && matches!(entry.work, Work::Subgraph(_))
        });
        work.insert(address, Work::Subgraph(Box::new(subgraph)));
    }
    Ok(())
}

pub fn invalid(message: String) -> RunError {
    RunError::new(ErrorKind::InvalidEdit, message)
}
