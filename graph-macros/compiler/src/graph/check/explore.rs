//! Follows every run of a graph, over every choice of arms. This is exact if routes are independent
//! of each other.

use std::collections::{BTreeMap, btree_map::Entry};

use fixedbitset::FixedBitSet;

use super::{
    Behaviour, Fault, Steps,
    net::{Choice, Net},
    promises::{Order, Part, Point},
};
use crate::graph::{
    ast::Lint,
    model::{Source, Target},
};

/// A loop can multiply tasks with arguments without end, so their number has a budget too.
const MAX_TASKS_PER_NODE: usize = 8;

/// A run between two steps. The lists are in order.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    running: Vec<usize>,
    deferred: Vec<usize>,
    arrivals: Vec<(usize, usize)>,
    /// The edges that gave the waiting tasks of nodes in `mixed`: whether each was a `for`.
    given: Vec<(usize, bool)>,
    ended: bool,
    /// Counted up to two.
    exits: u8,
}

struct Explorer<'a> {
    net: &'a Net<'a>,
    budget: usize,
    /// Each moment found, with the one that it came from.
    found: Vec<(Moment, Option<usize>)>,
    /// The place of each moment in `found`.
    seen: BTreeMap<Moment, usize>,
    /// `START`, and then each moment found. Only promises need these.
    points: Vec<Point>,
    /// The targets of a `for` that other edges pass a single argument, and so can be sure to run. Only
    /// promises tell those cases apart.
    mixed: FixedBitSet,
    behaviour: Behaviour,
}

/// Gives nothing if that would take more than `budget`.
pub fn explore(net: &Net<'_>, budget: usize) -> Option<Behaviour> {
    let (model, mut points, mut mixed) =
        (net.model, Vec::new(), FixedBitSet::with_capacity(net.len()));
    if !model.promises.is_empty() {
        points.push(Point::new(1));
        for edge in model.edges.iter().filter(|edge| !edge.kind.fan_out) {
            if let Target::Node(node) = edge.to
                && model.nodes[node].fanned_out
            {
                mixed.insert(node);
            }
        }
    }
    let mut explorer = Explorer {
        net,
        budget,
        found: Vec::new(),
        seen: BTreeMap::new(),
        points,
        mixed,
        behaviour: Behaviour {
            together: vec![FixedBitSet::with_capacity(net.len()); net.model.nodes.len()],
            ran: FixedBitSet::with_capacity(net.len()),
            fired: FixedBitSet::with_capacity(net.len()),
            faults: Vec::new(),
            order: Order::Exact(Vec::new()),
        },
    };
    explorer.branch(Moment::default(), &[net.start()], None)?;
    let mut index = 0;
    while index < explorer.found.len() {
        explorer.visit(index)?;
        index += 1;
    }
    explorer.behaviour.order = Order::Exact(explorer.points);
    Some(explorer.behaviour)
}

impl Explorer<'_> {
    fn visit(&mut self, index: usize) -> Option<()> {
        let (net, model) = (self.net, self.net.model);
        let mut moment = self.found[index].0.clone();
        let mut ran = std::mem::take(&mut moment.running);
        if moment.exits > 1 {
            self.report_once(Fault::TwoExits {
                steps: self.steps(index),
            });
        }
        if ran.is_empty() {
            self.judge_end(index);
            return Some(());
        }

        let mut step = FixedBitSet::with_capacity(net.len());
        ran.iter().for_each(|&node| step.insert(node));
        self.behaviour.ran.union_with(&step);
        for tasks in ran.chunk_by(|a, b| a == b) {
            let (node, together) = (tasks[0], &mut self.behaviour.together[tasks[0]]);
            let with_itself =
                together.contains(node) || tasks.len() > 1 || model.nodes[node].fanned_out;
            together.union_with(&step);
            if !with_itself {
                together.remove(node);
            }
            if !self.points.is_empty() {
                let part = self.part(tasks, &mut moment.given);
                self.points[index + 1].tasks.push((node, part));
            }
            moment
                .arrivals
                .extend(net.joins_of[node].iter().map(|&join| (join, node)));
        }

        moment.arrivals.sort_unstable();
        moment.arrivals.dedup();
        let arrivals = std::mem::take(&mut moment.arrivals);
        for arrived in arrivals.chunk_by(|a, b| a.0 == b.0) {
            let join = arrived[0].0;
            if arrived.len() == model.joins[join].members.len() {
                self.behaviour.fired.insert(join);
                ran.push(net.vertex(Source::Join(join)));
            } else {
                moment.arrivals.extend(arrived);
            }
        }
        self.branch(moment, &ran, Some(index))
    }

    /// How one node's `tasks` take part in a step. Their edges are taken out of `given`.
    fn part(&self, tasks: &[usize], given: &mut Vec<(usize, bool)>) -> Part {
        let node = tasks[0];
        let edges = Vec::from_iter(given.extract_if(.., |edge| edge.0 == node));
        match edges[..] {
            [] if self.net.model.nodes[node].fanned_out => Part::AnyTasks,
            [(_, true)] => Part::AnyTasks,
            [] | [_] if tasks.len() == 1 => Part::OneTask,
            _ => Part::SeveralTasks,
        }
    }

    /// Finds every moment that can follow once the vertices have `ran`.
    fn branch(&mut self, moment: Moment, ran: &[usize], parent: Option<usize>) -> Option<()> {
        let mut moments = vec![moment];
        for &vertex in ran {
            self.choose(&self.net.choices[vertex], &mut moments)?;
        }
        for mut moment in moments {
            if moment.running.is_empty() {
                moment.running = std::mem::take(&mut moment.deferred);
            }
            self.spend(&moment)?;
            let index = match self.seen.entry(moment) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    self.found.push((new.key().clone(), parent));
                    *new.insert(self.found.len() - 1)
                }
            };
            if !self.points.is_empty() {
                self.points
                    .resize_with(self.found.len() + 1, || Point::new(1));
                let from = parent.map_or(0, |parent| parent + 1);
                self.points[from].next.push(index + 1);
            }
        }
        Some(())
    }

    fn choose(&mut self, choice: &Choice, moments: &mut Vec<Moment>) -> Option<()> {
        match choice {
            Choice::Edge(edge) => {
                self.budget = self.budget.checked_sub(moments.len())?;
                moments
                    .iter_mut()
                    .try_for_each(|moment| self.take(*edge, moment))
            }
            Choice::All(parts) => parts.iter().try_for_each(|part| self.choose(part, moments)),
            Choice::One(arms) => {
                let before = std::mem::take(moments);
                for arm in arms {
                    before.iter().try_for_each(|moment| self.spend(moment))?;
                    let mut after = before.clone();
                    self.choose(arm, &mut after)?;
                    moments.append(&mut after);
                }
                moments.sort_unstable();
                moments.dedup();
                Some(())
            }
        }
    }

    fn take(&self, edge: usize, moment: &mut Moment) -> Option<()> {
        let edge = &self.net.model.edges[edge];
        let Target::Node(to) = edge.to else {
            moment.ended = true;
            moment.exits = (moment.exits + u8::from(edge.passes_value)).min(2);
            return Some(());
        };
        let node = &self.net.model.nodes[to];
        if self.mixed.contains(to) {
            let given = (to, edge.kind.fan_out);
            let before = moment.given.iter().filter(|&&other| other == given).count();
            // Two lists are as good as one, and three single tasks as two.
            if before < if edge.kind.fan_out { 1 } else { 2 } {
                moment.given.push(given);
                moment.given.sort_unstable();
            }
        }
        let tasks = if node.options.defer {
            &mut moment.deferred
        } else {
            &mut moment.running
        };
        let first = tasks.partition_point(|&other| other < to);
        let count = tasks[first..].partition_point(|&other| other == to);
        // The tasks of a `for` follow their edges as one.
        if count == 0 || (edge.passes_value && !node.fanned_out) {
            tasks.insert(first, to);
        }
        (count < MAX_TASKS_PER_NODE).then_some(())
    }

    fn spend(&mut self, moment: &Moment) -> Option<()> {
        let size = 8 + moment.running.len() + moment.deferred.len() + moment.arrivals.len();
        self.budget = self.budget.checked_sub(size)?;
        Some(())
    }

    fn judge_end(&mut self, index: usize) {
        let (model, moment) = (self.net.model, &self.found[index].0);
        if moment.ended {
            if model.header.exit.is_some() && moment.exits == 0 {
                self.report_once(Fault::NoExit {
                    steps: self.steps(index),
                });
            }
            return;
        }
        let mut open = moment.arrivals.iter().map(|&(join, _)| join);
        if open
            .clone()
            .any(|join| self.net.join_allows(Lint::StalledJoin, join))
        {
            return;
        }
        // A join that waits on another's result is not where the trouble begins.
        let missing_of = |join: usize| {
            let members = model.joins[join].members.iter().copied();
            members.filter(move |&node| !moment.arrivals.contains(&(join, node)))
        };
        let waiting = open.clone().map(|join| self.net.vertex(Source::Join(join)));
        let behind_open = super::net::reach(&self.net.forward, &Vec::from_iter(waiting), &|_| true);
        let first = open
            .clone()
            .find(|&join| missing_of(join).any(|node| !behind_open.contains(node)));
        if let Some(join) = first.or_else(|| open.next()) {
            let (missing, steps) = (missing_of(join).collect(), self.steps(index));
            self.report_once(Fault::StalledJoin {
                join,
                missing,
                steps,
            });
        }
    }

    fn report_once(&mut self, fault: Fault) {
        let same = |known: &Fault| match (known, &fault) {
            (Fault::StalledJoin { join: a, .. }, Fault::StalledJoin { join: b, .. }) => a == b,
            _ => std::mem::discriminant(known) == std::mem::discriminant(&fault),
        };
        if !self.behaviour.faults.iter().any(same) {
            self.behaviour.faults.push(fault);
        }
    }

    /// The steps that led to a moment.
    fn steps(&self, index: usize) -> Steps {
        let earlier = std::iter::successors(self.found[index].1, |&index| self.found[index].1);
        let mut steps: Steps = earlier
            .map(|index| self.found[index].0.running.clone())
            .collect();
        steps.reverse();
        steps
    }
}
