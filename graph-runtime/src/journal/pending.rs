//! The pending writes of one checkpoint, indexed by address.

use std::collections::{BTreeMap, HashMap};

use crate::{
    RunError,
    record::{
        pending::{Asked, PendingWrite, Subgraph, Work},
        replay::Replayed,
    },
    task::keys::Site,
    topology::address::Address,
};

/// Tells apart the pending writes at one address, since an effect, a question and a subgraph may
/// share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Effect,
    /// This holds the question's revision.
    Question(u32),
    /// This holds the checkpoint's step.
    Subgraph(u64),
    Breakpoint,
    Failure,
    Output,
    Note(usize),
    Span,
}

impl Slot {
    const FIRST: Self = Self::Effect;

    fn of(work: &Work) -> Self {
        match work {
            Work::Effect(_) | Work::Format1Effect(_) => Self::Effect,
            Work::Question(asked) => Self::Question(asked.revision),
            Work::Format1Answer(_) => Self::Question(0),
            Work::Subgraph(subgraph) => Self::Subgraph(subgraph.checkpoint.step),
            Work::Breakpoint(_) => Self::Breakpoint,
            Work::Failure(_) => Self::Failure,
            Work::Output(_) => Self::Output,
            Work::Note(number, _) => Self::Note(*number),
            Work::Span(_) => Self::Span,
        }
    }
}

/// A set of addresses.
#[derive(Clone, Copy)]
pub(crate) enum Region<'a> {
    At(&'a Address),
    /// The address, and all below it.
    Within(&'a Address),
    /// The tasks of one step of the graph at this address, and all below them.
    Step(&'a Address, u64),
}

impl Region<'_> {
    pub const ALL: Region<'static> = Region::Within(Address::ROOT);
}

/// What is to become of a pending write.
pub(crate) enum Fate {
    Keep,
    Remove,
    /// The new work must have the same slot.
    Replace(Work),
}

impl Fate {
    pub fn remove_if(condition: bool) -> Self {
        if condition { Self::Remove } else { Self::Keep }
    }
}

/// What the store needs to be told after [`PendingWrites::revise`].
#[derive(Default)]
pub(crate) struct Revised {
    pub removed: Vec<u64>,
    pub replaced: Vec<PendingWrite>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PendingWrites {
    writes: BTreeMap<(Address, Slot), PendingWrite>,
    /// The address of the question at each site of each task.
    questions: HashMap<(Address, Site), Address>,
    highest: u64,
}

impl PendingWrites {
    /// Makes a numbered pending write. If it would replace another, it takes that one's number.
    pub fn number(&self, address: Address, work: Work) -> PendingWrite {
        let replaced = self.get(&address, Slot::of(&work));
        let number = replaced.map_or(self.highest + 1, |replaced| replaced.number);
        PendingWrite {
            number,
            address,
            work,
        }
    }

    pub fn insert(&mut self, write: PendingWrite) {
        self.highest = self.highest.max(write.number);
        if let Work::Question(asked) = &write.work
            && let Some(site) = &asked.site
        {
            let site = (write.address.parent(), site.clone());
            self.questions.insert(site, write.address.clone());
        }
        (self.writes).insert((write.address.clone(), Slot::of(&write.work)), write);
    }

    pub fn put(&mut self, address: Address, work: Work) {
        self.insert(self.number(address, work));
    }

    /// Whether there has ever been a write, even if it is gone now.
    pub fn were_any(&self) -> bool {
        self.highest > 0
    }

    pub fn get(&self, address: &Address, slot: Slot) -> Option<&PendingWrite> {
        self.writes.get(&(address.clone(), slot))
    }

    pub fn work(&self, address: &Address, slot: Slot) -> Option<&Work> {
        self.get(address, slot).map(|write| &write.work)
    }

    pub fn within(&self, region: Region<'_>) -> impl Iterator<Item = &PendingWrite> {
        let first = match region {
            Region::At(address) | Region::Within(address) => address.clone(),
            Region::Step(graph, step) => graph.task(step, "", None),
        };
        let writes = self.writes.range((first.clone(), Slot::FIRST)..);
        let contains = move |address: &Address| match region {
            Region::At(at) => address == at,
            Region::Within(outer) => address.below(outer).is_some(),
            Region::Step(graph, _) => {
                (graph.task_around(address)).is_some_and(|task| task.starts_with(first.last()))
            }
        };
        (writes.map(|(_, write)| write)).take_while(move |write| contains(&write.address))
    }

    /// Decides the fate of each write in `region`.
    pub fn revise(&mut self, region: Region<'_>, fate: impl Fn(&PendingWrite) -> Fate) -> Revised {
        let fates = self.within(region).filter_map(|write| match fate(write) {
            Fate::Keep => None,
            fate => Some(((write.address.clone(), Slot::of(&write.work)), fate)),
        });
        let mut revised = Revised::default();
        for (place, fate) in Vec::from_iter(fates) {
            match (self.writes.remove(&place), fate) {
                (Some(old), Fate::Replace(work)) => {
                    let write = PendingWrite { work, ..old };
                    revised.replaced.push(write.clone());
                    self.writes.insert(place, write);
                }
                (old, _) => revised.removed.extend(old.map(|old| old.number)),
            }
        }
        revised
    }

    /// Every revision of the questions in `region`, oldest first for each address.
    pub fn questions(&self, region: Region<'_>) -> impl Iterator<Item = (&Address, &Asked)> {
        self.within(region).filter_map(|write| match &write.work {
            Work::Question(asked) => Some((&write.address, &**asked)),
            _ => None,
        })
    }

    /// The address of the question that `task` has asked at `site`.
    pub fn question_at(&self, task: &Address, site: &Site) -> Option<&Address> {
        self.questions.get(&(task.clone(), site.clone()))
    }

    /// The writes in `region` that are questions or their answers.
    pub fn exchanges(&self, region: Region<'_>) -> impl Iterator<Item = &PendingWrite> {
        (self.within(region)).filter(|write| matches!(Slot::of(&write.work), Slot::Question(_)))
    }

    /// The address of each subgraph in `region` that has a checkpoint, outermost first.
    pub fn subgraphs(&self, region: Region<'_>) -> Vec<Address> {
        let subgraphs =
            (self.within(region)).filter(|write| matches!(write.work, Work::Subgraph(_)));
        let mut addresses: Vec<_> = subgraphs.map(|write| write.address.clone()).collect();
        addresses.dedup();
        addresses
    }

    /// A subgraph's checkpoints, oldest first.
    pub fn checkpoints(&self, address: &Address) -> impl Iterator<Item = &Subgraph> {
        (self.within(Region::At(address))).filter_map(|write| match &write.work {
            Work::Subgraph(subgraph) => Some(&**subgraph),
            _ => None,
        })
    }

    /// Replays a subgraph's checkpoints. Returns the last, with all the subgraph's writes for its
    /// parent, and the state at that checkpoint.
    pub fn subgraph(&self, address: &Address) -> Result<Option<(Subgraph, Replayed)>, RunError> {
        let (mut last, mut state, mut for_parent) = (None, Replayed::default(), Vec::new());
        for mut subgraph in self.checkpoints(address).cloned() {
            state.add(&mut subgraph.checkpoint)?;
            for_parent.append(&mut subgraph.for_parent);
            last = Some(subgraph);
        }
        Ok(last.map(|last| (Subgraph { for_parent, ..last }, state)))
    }
}
