//! Finds the shortest run that breaks a claim.
//!
//! At each moment of a run, a claim is either kept or broken. A task mends the claim if it makes it
//! kept, and spoils the claim if it makes it broken. A run breaks the claim if the claim's node
//! starts at a moment when the claim is broken.

use super::{Part, Promises};

/// Which tasks mend a claim about `node`, and which spoil it.
pub struct Watch {
    pub node: usize,
    pub starts_broken: bool,
    /// A run of this node mends the claim, and never spoils it.
    pub since: Option<usize>,
    /// A node that provides this field mends the claim.
    pub needed: Option<usize>,
    /// A node that may write this field spoils the claim.
    pub unchanged: Option<usize>,
    /// Whether a run of the claim's own node spoils the claim, as it does for `#[at_most_once]`.
    pub once: bool,
}

impl Watch {
    pub const fn on(node: usize) -> Self {
        Self {
            node,
            starts_broken: false,
            since: None,
            needed: None,
            unchanged: None,
            once: false,
        }
    }

    pub const fn is_since(&self, node: usize) -> bool {
        matches!(self.since, Some(since) if since == node)
    }
}

/// The points of a run, after the one that it begins at.
pub struct Run<const ROOM: usize> {
    points: [usize; ROOM],
    pub len: usize,
}

impl<const ROOM: usize> Run<ROOM> {
    pub const fn steps(&self) -> &[usize] {
        self.points.split_at(ROOM - self.len).1
    }
}

impl Promises<'_> {
    /// Whether `node` mends the claim, provided that it does run.
    pub(super) const fn mends(&self, watch: &Watch, node: usize) -> bool {
        match watch.needed {
            Some(field) => self.nodes[node].1.provides(field),
            None => watch.is_since(node),
        }
    }

    pub(super) const fn spoils(&self, watch: &Watch, node: usize) -> bool {
        match watch.unchanged {
            Some(field) => !watch.is_since(node) && self.nodes[node].1.writes(field),
            None => watch.once && node == watch.node,
        }
    }

    /// Searches breadth first. A place is twice a point, plus one if the claim is broken on arrival.
    pub(super) const fn search<const ROOM: usize>(&self, watch: &Watch) -> Option<Run<ROOM>> {
        let (mut queue, mut came_from, mut arrivals) = ([0; ROOM], [0; ROOM], [0; ROOM]);
        queue[0] = watch.starts_broken as usize;
        let (mut head, mut len) = (0, 1);
        while head < len {
            let place = queue[head];
            head += 1;
            let (point, was_broken) = (place / 2, place % 2 == 1);
            let (mut mended, mut spoiled) = (false, false);
            let (mut entry, end) = (self.tasks.bounds[point], self.tasks.bounds[point + 1]);
            while entry < end {
                let (node, part) = self.task(entry);
                entry += 1;
                if node == watch.node
                    && !matches!(part, Part::Foreseen)
                    && (was_broken || (watch.once && !matches!(part, Part::OneTask)))
                {
                    return Some(retrace(&came_from, place));
                }
                mended |= !matches!(part, Part::AnyTasks) && self.mends(watch, node);
                spoiled |= !watch.starts_broken && self.spoils(watch, node);
            }
            // Nothing spoils a claim that starts broken, so there is no need to look further.
            if mended && watch.starts_broken {
                continue;
            }

            let is_broken = spoiled || (was_broken && !mended);
            let (mut entry, end) = (self.next.bounds[point], self.next.bounds[point + 1]);
            while entry < end {
                let next = self.next.items[entry];
                entry += 1;
                let to = 2 * next + is_broken as usize;
                arrivals[to] += 1;
                if arrivals[to] == self.waits[next] {
                    (came_from[to], queue[len]) = (place, to);
                    len += 1;
                }
            }
        }
        None
    }
}

const fn retrace<const ROOM: usize>(came_from: &[usize; ROOM], mut place: usize) -> Run<ROOM> {
    let mut run = Run {
        points: [0; ROOM],
        len: 0,
    };
    while place / 2 != 0 {
        run.len += 1;
        run.points[ROOM - run.len] = place / 2;
        place = came_from[place];
    }
    run
}
