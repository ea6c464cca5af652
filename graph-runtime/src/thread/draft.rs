//! How an edit turns one checkpoint, and its pending writes, into another.

use std::sync::Arc;

use super::{
    handle::Handle,
    status::{CheckpointId, next_tasks},
};
use crate::{
    Edge, ErrorKind, NodeId, Origin, Path, RunError, State, Stored, Topology, Update, Value,
    ValueError,
    journal::{
        Journal, Tip, input,
        pending::{Fate, PendingWrites, Region, Slot},
        snapshots::Snapshots,
        writer::Writer,
    },
    record::{
        checkpoint::Checkpoint,
        log::{Edited, Log},
        pending::{Breakpoint, PendingWrite, Standing, Work},
    },
    state::{change::Op, stored::StateCodec, touched::Touched},
    step::{
        frontier::Frontier,
        next::{Detail, Ran},
        saved::{Position, SavedNode},
        task::TaskOutput,
        translate::Translator,
    },
    topology::{
        address::Address,
        layout::{Layout, Source, Target},
    },
};

/// What an edit starts from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Base {
    Newest,
    At(CheckpointId),
    Start,
}

/// A checkpoint that is being changed into a new one.
pub(super) struct Draft<'a, S: State> {
    handle: &'a Handle<S>,
    translator: Translator<S>,
    writer: Arc<Writer>,
    tip: Tip,
    snapshots: Snapshots,
    state: S,
    checkpoint: Checkpoint,
    pending: PendingWrites,
    /// The pending writes of the thread's newest checkpoint, as they are stored.
    left_behind: PendingWrites,
    log: Log,
}

impl<'a, S: Stored> Draft<'a, S> {
    pub async fn open(
        handle: &'a Handle<S>,
        writer: Arc<Writer>,
        base: Base,
    ) -> Result<Self, RunError> {
        let mut loaded = handle.newest_if_open().await?;
        let (newest, left_behind) = (loaded.id, loaded.pending.clone());
        if let Base::At(at) = base
            && at.0 != newest
        {
            loaded = handle.history().at(at.0).await?;
        }
        let translator = handle.engine.translator()?;
        let (state, snapshots) = loaded.restore(&translator)?;
        let mut draft = Self {
            handle,
            translator,
            writer,
            tip: Tip {
                id: newest,
                ..Tip::after(loaded.id, &loaded.head)
            },
            snapshots,
            state,
            checkpoint: Checkpoint {
                origin: Origin::Edit,
                snapshot: None,
                ..loaded.head.checkpoint
            },
            pending: loaded.pending,
            left_behind,
            log: Log::default(),
        };
        draft.pending.revise(Region::At(Address::ROOT), |write| {
            Fate::remove_if(matches!(write.work, Work::Failure(_)))
        });
        if let Base::Start = base {
            draft.state = (handle.new_state)();
            draft.tip = Tip {
                id: newest,
                ..Tip::default()
            };
            (draft.checkpoint.step, draft.checkpoint.position) = (0, Position::default());
            draft.pending = PendingWrites::default();
        }
        if draft.tip.parent != Some(newest) {
            draft.checkpoint.origin = Origin::Fork;
            draft.snapshots.force();
            // The original branch may have used the step's idempotency keys.
            draft.tip.nonce = crate::random();
            (draft.pending).put(Address::default(), Work::Breakpoint(Breakpoint::Reached));
        }
        Ok(draft)
    }

    /// Applies `update`, and returns the graph's position before the edges of the nodes in `ran`
    /// are followed.
    fn apply(
        &mut self,
        update: Update<S>,
        ran: &[Ran],
        frontier: &Frontier,
    ) -> Result<Position, RunError> {
        if writes_any::<S>(&update) {
            outdate_questions(&mut self.pending, Address::ROOT);
        }
        self.log_writes::<S>(&update);
        let mut staged = Default::default();
        S::__stage(&self.state, &mut staged, update)?;
        let saved = (self.translator).commit(&mut self.state, staged, ran, frontier)?;
        self.checkpoint.effects = saved.effects;
        Ok(saved.position)
    }

    fn log_writes<C: Stored>(&mut self, update: &Update<C>) {
        let changes = StateCodec::<C>::NEW.show_changes(update);
        self.log
            .add_writes(String::new(), changes.unwrap_or_default());
    }

    pub fn keep_route(&mut self, update: Update<S>) -> Result<(), RunError> {
        edit_copies::<S>(&mut self.pending, Address::ROOT, 0, &update)?;
        self.apply(update, &[], &Frontier::default()).map(drop)
    }

    pub fn edit_subgraph<C: Stored>(
        &mut self,
        path: &Path,
        graph: &str,
        update: &Update<C>,
    ) -> Result<(), RunError> {
        for address in self.pending.subgraphs(Region::ALL) {
            let last = self.pending.checkpoints(&address).last();
            if let Some(found) = last.filter(|found| (&found.path, &*found.graph) == (path, graph))
            {
                let state_depth = found.state_depth;
                self.log.edited = Some(Edited::Subgraph(path.clone()));
                self.log_writes::<C>(update);
                if writes_any::<C>(update) {
                    outdate_questions(&mut self.pending, &address);
                }
                return edit_copies::<C>(&mut self.pending, &address, state_depth, update);
            }
        }
        Err(invalid(format!("no `{graph}` is under way at `{path}`")))
    }

    pub fn route_again(&mut self, update: Update<S>) -> Result<(), RunError> {
        let position = &self.checkpoint.position;
        let ran = self.translator.load_ran(&position.last)?;
        let frontier = self.translator.load_frontier(&position.before)?;
        self.follow(update, ran, frontier, &[])
    }

    pub fn stand_in(
        &mut self,
        node: NodeId,
        update: Update<S>,
        returned: Option<Result<Value, ValueError>>,
    ) -> Result<(), RunError> {
        let translator = &self.translator;
        let layout = translator.layout;
        if node.graph() != Topology(layout) {
            return Err(invalid(format!(
                "`{node:?}` is not a node of `{}`",
                layout.name
            )));
        }
        self.log.edited = Some(Edited::AsNode(node.to_string()));
        let returned = returned.transpose().map_err(RunError::unstorable)?;
        let returned = translator
            .load_returned(node.index, returned.as_ref())
            .map_err(|cause| {
                let message =
                    format!("`{node}` needs `.returning(..)` a value that its route can match");
                invalid(message).caused_by(cause.into())
            })?;

        let next = next_tasks(Address::ROOT, &self.checkpoint);
        let next: Vec<_> = next
            .map(|(task, named)| (task, layout.find(&named.node)))
            .collect();
        let its_own = next.iter().filter(|(_, of)| *of == Some(node.index));
        let unfinished = |(task, _): &&(Address, _)| self.pending.get(task, Slot::Output).is_none();
        let own_task = its_own.clone().find(unfinished).or(its_own.clone().next());
        if let Some((task, _)) = own_task.filter(|_| next.len() > 1) {
            self.state.clone().apply(update.clone())?;
            let result = translator.save_output(node.index, &TaskOutput { update, returned })?;
            self.discard(Region::Within(task), |_| true);
            self.pending.put(task.clone(), Work::Output(result));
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
        if self.checkpoint.position.has_ended() {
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

    /// Applies `update` and follows the edges of the nodes in `ran`. Only the `kept` tasks keep
    /// their pending writes.
    fn follow(
        &mut self,
        update: Update<S>,
        mut ran: Vec<Ran>,
        mut frontier: Frontier,
        kept: &[Address],
    ) -> Result<(), RunError> {
        let mut position = self.apply(update, &ran, &frontier)?;
        let (engine, state) = (&self.handle.engine, &self.state);
        let mut taken = Vec::new();
        frontier.advance(
            engine.layout(),
            &mut ran,
            Detail::TasksAndEdges(&mut taken),
            |from, returned, next| {
                engine.route(from, returned, state, next);
            },
        )?;
        let graph = Topology(engine.layout());
        self.log
            .routes
            .extend(taken.into_iter().map(|index| Edge { graph, index }.into()));
        position.after = self.translator.save_frontier(&frontier)?;
        if !kept.is_empty() {
            keep_former_names(
                engine.layout(),
                &self.checkpoint.position.after.next,
                &mut position.after.next,
            );
        }
        let same_tasks = position.after.next == self.checkpoint.position.after.next;
        self.checkpoint.position = position;
        if kept.is_empty() {
            // No task of the old step is kept, so the new step gets idempotency keys of its own.
            self.tip.nonce = crate::random();
        }
        self.discard(Region::ALL, |write| match write.work {
            Work::Breakpoint(_) if write.address == *Address::ROOT => !same_tasks,
            _ => !kept.iter().any(|task| write.address.below(task).is_some()),
        });
        Ok(())
    }

    /// Drops pending writes. If any is a question, a new question may later have the same address,
    /// so later question ids get a suffix.
    fn discard(&mut self, region: Region<'_>, is_void: impl Fn(&PendingWrite) -> bool) {
        self.tip.reuses_ids |= self.pending.exchanges(region).any(&is_void);
        self.pending
            .revise(region, |write| Fate::remove_if(is_void(write)));
    }

    pub async fn save(mut self) -> Result<CheckpointId, RunError> {
        let breakpoint = match self.pending.work(Address::ROOT, Slot::Breakpoint) {
            Some(Work::Breakpoint(Breakpoint::Reached | Breakpoint::Passed)) => Breakpoint::Reached,
            _ => Breakpoint::Edited,
        };
        self.pending
            .put(Address::default(), Work::Breakpoint(breakpoint));
        self.checkpoint.keep_log(self.log);
        let (version, whole) = (self.translator.state.version, || {
            self.translator.snapshot(&self.state)
        });
        self.snapshots
            .take_if_due(&mut self.checkpoint, version, whole)?;
        let mut journal = Journal {
            writer: Some(self.writer.clone()),
            tip: self.tip,
            pending: self.left_behind,
            keeps: self.handle.keeps,
            ..Journal::default()
        };
        let id = journal.append(self.checkpoint, Some(self.pending))?;
        self.writer.flush().await.map(|()| CheckpointId(id))
    }
}

fn writes_any<S: State>(update: &Update<S>) -> bool {
    S::__touched(update) != Touched::NONE
}

/// The nodes of an edited `graph` may now ask something else, so their questions are no longer shown.
fn outdate_questions(pending: &mut PendingWrites, graph: &Address) {
    pending.revise(Region::Within(graph), |write| match &write.work {
        Work::Question(asked) if asked.standing == Standing::Open && write.address != *graph => {
            Fate::Replace(asked.with_standing(Standing::Outdated))
        }
        _ => Fate::Keep,
    });
}

/// Gives the tasks that are kept their nodes' former names. Pending writes are stored under the
/// name that a node had at the time, and would not be found under a new one.
fn keep_former_names(layout: &Layout, former: &[SavedNode], tasks: &mut [SavedNode]) {
    for same_node in former.chunk_by(|a, b| a.node == b.node) {
        let (name, node) = (&same_node[0].node, layout.find(&same_node[0].node));
        let its_tasks = tasks
            .iter_mut()
            .filter(|task| layout.find(&task.node) == node);
        its_tasks.for_each(|task| task.node.clone_from(name));
    }
}

/// For each node, whether it is `from` or can be reached from `from` without passing a join.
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

/// Applies `update` to the subgraph at `outer`, if there is one, and to each subgraph within it
/// that works on a copy of the same state.
fn edit_copies<C: Stored>(
    pending: &mut PendingWrites,
    outer: &Address,
    state_depth: usize,
    update: &Update<C>,
) -> Result<(), RunError> {
    if !writes_any::<C>(update) {
        return Ok(());
    }
    let codec = StateCodec::<C>::NEW;
    let misfit = |cause| {
        RunError::from_value(
            ErrorKind::Incompatible,
            "a subgraph's state cannot be read",
            cause,
        )
    };
    let changes = codec.changes(update).map_err(RunError::unstorable)?;
    for address in pending.subgraphs(Region::Within(outer)) {
        let Some((mut subgraph, stored)) = pending.subgraph(&address)? else {
            continue;
        };
        if subgraph.state_depth != state_depth {
            continue;
        }
        if stored.version != codec.version && !subgraph.for_parent.is_empty() {
            return Err(misfit(ValueError::new(
                "it has saved writes to an earlier version",
            )));
        }
        let mut state = (codec.load)(stored.version, &stored.fields).map_err(misfit)?;
        state.apply(update.clone())?;
        subgraph.checkpoint.snapshot = Some(codec.version);
        subgraph.checkpoint.effects = codec.snapshot(&state).map_err(RunError::unstorable)?;
        subgraph.input = input::of(pending, &address);
        if address != *outer {
            // The subgraph's parent already has the edit. Drop the subgraph's earlier writes to the
            // fields that the edit sets, since they would undo it.
            let overwritten =
                |field: &[String]| changes.iter().any(|c| c.op == Op::Set && c.field == field);
            subgraph
                .for_parent
                .retain(|earlier| !overwritten(&earlier.field));
        } else if state_depth < subgraph.path.segments().len() {
            subgraph.for_parent.extend(changes.iter().cloned());
        }
        pending.revise(Region::At(&address), |write| {
            Fate::remove_if(matches!(write.work, Work::Subgraph(_)))
        });
        pending.put(address, Work::Subgraph(Box::new(subgraph)));
    }
    Ok(())
}

pub fn invalid(message: String) -> RunError {
    RunError::new(ErrorKind::InvalidEdit, message)
}
