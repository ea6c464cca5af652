//! The input of a called subgraph. It is kept so that an edit of the caller's state can reach the subgraph.

use std::{collections::BTreeMap, sync::Mutex};

use super::{
    Journal,
    pending::{Fate, PendingWrites, Region},
};
use crate::{
    Op, RunError, lock,
    record::{
        checkpoint::Origin,
        pending::{Subgraph, Work},
        replay,
    },
    state::fields::Fields,
    task::recorder::{EditState, Snapshot},
    topology::{address::Address, layout::Layout},
};

/// The input of the subgraph at `address`. There is none unless a node called the subgraph under a
/// key, or if a snapshot has dropped the input.
pub(crate) fn of(pending: &PendingWrites, address: &Address) -> Option<Snapshot> {
    let first = pending.checkpoints(address).next()?;
    first.path.segments().last()?.key()?;
    let checkpoint = &first.checkpoint;
    first.input.clone().or_else(|| {
        let version = checkpoint
            .snapshot
            .filter(|_| checkpoint.origin == Origin::Input)?;
        let effects = checkpoint.effects.clone();
        Some(Snapshot { version, effects })
    })
}

pub(super) fn load(
    pending: &PendingWrites,
    address: &Address,
    graph: &Layout,
) -> Result<Option<(u32, Fields)>, RunError> {
    let is_same = (pending.checkpoints(address).next()).is_some_and(|it| it.graph == graph.name);
    let Some(input) = of(pending, address).filter(|_| is_same) else {
        return Ok(None);
    };
    let mut fields = Fields::default();
    fields.replay(input.effects).map_err(replay::damaged)?;
    Ok(Some((input.version, fields)))
}

/// Edits the subgraph at `address`, and those within it that share its state. The edits are queued
/// together with the new input, so that a crash cannot cause one to be made twice.
pub(super) fn replace(
    journal: &Mutex<Journal>,
    address: &Address,
    input: Snapshot,
    edit: EditState<'_>,
) -> Result<(), RunError> {
    let addresses = lock(journal).pending.subgraphs(Region::Within(address));
    let (mut edited, mut state_depth) = (BTreeMap::new(), None);
    for within in addresses {
        // `edit` is the user's code, so the lock is not held while it runs.
        let Some((mut subgraph, state)) = lock(journal).pending.subgraph(&within)? else {
            continue;
        };
        let is_copy = *state_depth.get_or_insert(subgraph.state_depth) == subgraph.state_depth;
        // Skip a subgraph whose writes for its parent belong to an earlier version of the state,
        // since the edit would relabel them as writes to this version.
        if is_copy && (state.version == input.version || subgraph.for_parent.is_empty()) {
            set_state(&mut subgraph, edit(state.version, &state.fields)?);
            subgraph.input = (within == *address).then(|| input.clone());
            edited.insert(within, subgraph);
        }
    }
    lock(journal).revise(Region::Within(address), |write| {
        match (&write.work, edited.get(&write.address)) {
            (Work::Subgraph(old), Some(new)) if old.checkpoint.step == new.checkpoint.step => {
                Fate::Replace(Work::Subgraph(Box::new(new.clone())))
            }
            (Work::Subgraph(_), Some(_)) => Fate::Remove,
            _ => Fate::Keep,
        }
    })
}

fn set_state(subgraph: &mut Subgraph, state: Snapshot) {
    // If the subgraph has already set a field for its parent, that write would undo the edit when
    // the parent applies it. So the write takes the edited value.
    for effect in &state.effects {
        let writes = &mut subgraph.for_parent;
        if let Some(set) = writes
            .iter()
            .find(|it| it.op == Op::Set && it.field == effect.field)
        {
            let mut set = set.clone();
            set.value = effect.value.clone();
            writes.retain(|write| write.field != effect.field);
            writes.push(set);
        }
    }
    subgraph.checkpoint.snapshot = Some(state.version);
    subgraph.checkpoint.effects = state.effects;
}
