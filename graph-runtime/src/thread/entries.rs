//! The work done since a thread's last checkpoint, indexed by address.

use std::collections::BTreeMap;

use super::{
    address::Address,
    record::{Asked, Checkpoint, Entry, Position, Subgraph, Work},
};
use crate::{Change, RunError, state::change::Fields};

/// Which of the entries at one address. An effect, a question and a subgraph may share a key, so
/// the order lets a range cover all that is a subgraph's, with or without its checkpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Once,
    /// A question, and later its answer.
    Question,
    Subgraph(u64),
    Hold,
    Failure,
    Result,
}

impl Slot {
    pub const FIRST: Self = Self::Once;
    pub const SUBGRAPH: Self = Self::Subgraph(0);

    fn of(work: &Work) -> Self {
        match work {
            Work::Subgraph(subgraph) => Self::Subgraph(subgraph.checkpoint.step),
            Work::Hold(_) => Self::Hold,
            Work::Failure(_) => Self::Failure,
            Work::Result(_) => Self::Result,
            Work::Once(_) => Self::Once,
            Work::Question(_) | Work::Answer(_) => Self::Question,
        }
    }
}

/// Each entry, with the number that it is stored under.
#[derive(Debug, Default)]
pub(crate) struct Entries {
    by_address: BTreeMap<(Address, Slot), (u64, Entry)>,
    highest: u64,
}

impl Entries {
    pub fn load(&mut self, number: u64, entry: Entry) {
        self.highest = self.highest.max(number);
        let place = (entry.address.clone(), Slot::of(&entry.work));
        self.by_address.insert(place, (number, entry));
    }

    /// The number of the entry that this one would replace, or else a new one.
    pub fn number_for(&self, entry: &Entry) -> u64 {
        let place = (entry.address.clone(), Slot::of(&entry.work));
        let replaced = self.by_address.get(&place);
        replaced.map_or(self.highest + 1, |(number, _)| *number)
    }

    pub fn insert(&mut self, address: Address, work: Work) {
        let entry = Entry { address, work };
        self.load(self.number_for(&entry), entry);
    }

    pub fn were_any(&self) -> bool {
        self.highest > 0
    }

    pub fn get(&self, address: &Address, slot: Slot) -> Option<&Work> {
        let found = self.by_address.get(&(address.clone(), slot));
        found.map(|(_, entry)| &entry.work)
    }

    pub fn numbered(&self) -> impl Iterator<Item = &(u64, Entry)> {
        self.by_address.values()
    }

    /// The entries at `outer` from the slot `from` on, and all those below it.
    pub fn within<'a>(&'a self, outer: &Address, from: Slot) -> impl Iterator<Item = &'a Entry> {
        let entries = self.by_address.range((outer.clone(), from)..);
        let entries = entries.map(|(_, (_, entry))| entry);
        entries.take_while(|entry| entry.address.below(outer).is_some())
    }

    /// Removes those of [`within`](Self::within) that are `doomed`, and gives their numbers.
    pub fn remove(
        &mut self,
        outer: &Address,
        from: Slot,
        doomed: impl Fn(&Entry) -> bool,
    ) -> Vec<u64> {
        let doomed = self.within(outer, from).filter(|entry| doomed(entry));
        let places: Vec<_> = doomed
            .map(|e| (e.address.clone(), Slot::of(&e.work)))
            .collect();
        let removed = places
            .iter()
            .filter_map(|place| self.by_address.remove(place));
        removed.map(|(number, _)| number).collect()
    }

    pub fn questions<'a>(
        &'a self,
        outer: &Address,
    ) -> impl Iterator<Item = (&'a Address, &'a Asked)> {
        self.within(outer, Slot::FIRST)
            .filter_map(|entry| match &entry.work {
                Work::Question(asked) => Some((&entry.address, asked)),
                _ => None,
            })
    }

    /// The address of each subgraph that has a checkpoint, outermost first.
    pub fn subgraphs(&self) -> Vec<Address> {
        let places = self.by_address.keys();
        let subgraphs = places.filter(|(_, slot)| matches!(slot, Slot::Subgraph(_)));
        let mut addresses: Vec<_> = subgraphs.map(|(address, _)| address.clone()).collect();
        addresses.dedup();
        addresses
    }

    /// A subgraph's checkpoints, folded into its last.
    pub fn subgraph(&self, address: &Address) -> Result<Option<(Subgraph, Replayed)>, RunError> {
        let chain = self
            .within(address, Slot::SUBGRAPH)
            .map_while(|entry| match &entry.work {
                Work::Subgraph(subgraph) if entry.address == *address => Some(subgraph),
                _ => None,
            });
        let (mut last, mut replayed, mut handed) =
            (None, Replayed::default(), Vec::<Change>::new());
        for subgraph in chain {
            let mut subgraph = Subgraph::clone(subgraph);
            replayed.add(&mut subgraph.checkpoint)?;
            handed.append(&mut subgraph.handed);
            last = Some(subgraph);
        }
        Ok(last.map(|last| (Subgraph { handed, ..last }, replayed)))
    }
}

/// A state rebuilt from checkpoints, without its type.
#[derive(Debug, Default)]
pub(crate) struct Replayed {
    pub version: u32,
    pub fields: Fields,
    /// Roughly how many bytes had to be read.
    pub cost: usize,
}

impl Replayed {
    /// Takes the checkpoint's effects.
    pub fn add(&mut self, checkpoint: &mut Checkpoint) -> Result<(), RunError> {
        if let Some(version) = checkpoint.snapshot {
            *self = Self {
                version,
                ..Self::default()
            };
        }
        self.cost += checkpoint.cost();
        self.fields
            .replay(checkpoint.effects.drain(..))
            .map_err(|cause| {
                RunError::from_value(
                    crate::ErrorKind::Corrupt,
                    "the thread's history is damaged",
                    cause,
                )
            })
    }
}

impl Checkpoint {
    /// Roughly its size in bytes.
    pub fn cost(&self) -> usize {
        let Position {
            last,
            before,
            after,
        } = &self.position;
        let tasks = [
            last,
            &before.next,
            &before.deferred,
            &after.next,
            &after.deferred,
        ];
        let values = tasks
            .into_iter()
            .flatten()
            .map(|task| 16 + task.value.as_ref().map_or(0, crate::Value::size));
        let effects = self.effects.iter().map(|effect| 32 + effect.value.size());
        128 + values.chain(effects).sum::<usize>()
    }
}
