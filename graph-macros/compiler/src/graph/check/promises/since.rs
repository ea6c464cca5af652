//! Finds what can have run between the last run of one node and the start of another.

use fixedbitset::FixedBitSet;

use super::{Order, Part, Point};
use crate::graph::{
    check::{
        approximate::Company,
        net::{Choice, Links, Net, postorder, reach},
    },
    model::{Source, Target},
};

pub enum Recent<'a> {
    Exact {
        net: &'a Net<'a>,
        points: &'a [Point],
        /// The points that lead to each point.
        earlier: Links,
        /// The points at which each node starts.
        starts: Links,
    },
    Approximate(&'a Net<'a>, &'a Company),
}

impl<'a> Recent<'a> {
    pub fn new(net: &'a Net<'a>, order: &'a Order) -> Self {
        let points = match order {
            Order::Exact(points) => points,
            Order::Approximate(company) => return Self::Approximate(net, company),
        };
        let mut earlier = vec![Vec::new(); points.len()];
        let mut starts = vec![Vec::new(); net.model.nodes.len()];
        for (index, point) in points.iter().enumerate() {
            point
                .next
                .iter()
                .for_each(|&next| earlier[next].push(index));
            point
                .tasks
                .iter()
                .for_each(|&(node, _)| starts[node].push(index));
        }
        Self::Exact {
            net,
            points,
            earlier,
            starts,
        }
    }

    /// The nodes that can run in an earlier step than `node`, with no run of `since` in the steps
    /// between. `START` is among them unless `since` is proved to run before `node`.
    pub fn before(&self, node: usize, since: Option<usize>) -> FixedBitSet {
        let (net, points, earlier, starts) = match self {
            Self::Exact {
                net,
                points,
                earlier,
                starts,
            } => (net, points, earlier, starts),
            Self::Approximate(net, company) => return estimate(net, company, node, since),
        };
        let lacks_since = |point: usize| {
            let mut tasks = points[point].tasks.iter();
            !tasks.any(|&(node, part)| Some(node) == since && part != Part::AnyTasks)
        };
        let mut vertices = FixedBitSet::with_capacity(net.len());
        let mut seen = FixedBitSet::with_capacity(points.len());
        for later in reach(earlier, &starts[node], &lacks_since).ones() {
            for &point in earlier[later].iter().filter(|&&point| !seen.put(point)) {
                points[point]
                    .tasks
                    .iter()
                    .for_each(|&(node, _)| vertices.insert(node));
            }
        }
        if seen.contains(0) {
            vertices.insert(net.start());
        }
        vertices
    }
}

/// A superset of the exact answer.
///
/// Once some node has run, all that happens descends from the tasks, deferred tasks and arrivals that
/// were there in its step. So each vertex inherits the nodes of its sources, except through `since`.
fn estimate(net: &Net<'_>, company: &Company, node: usize, since: Option<usize>) -> FixedBitSet {
    let nodes = &net.model.nodes;
    let since = since.filter(|&since| !nodes[since].fanned_out);
    let order = postorder(&net.forward, &|_| true);
    let mut skipping = company.none();
    can_skip(net, &order, since)
        .ones()
        .for_each(|vertex| skipping.insert(vertex));

    let mut handed_on = vec![company.none(); net.len()];
    let on_start = |node: usize, handed_on: &[FixedBitSet]| {
        let mut recent = company.of_deferred(node).clone();
        net.backward[node]
            .iter()
            .for_each(|&source| recent.union_with(&handed_on[source]));
        if nodes[node].options.defer {
            recent.intersect_with(&skipping);
        }
        recent
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &vertex in order.iter().rev() {
            let now = match net.source(vertex) {
                Source::Start => continue,
                Source::Node(node) if Some(node) == since => company.of_running(node).clone(),
                Source::Node(node) => {
                    let mut recent = on_start(node, &handed_on);
                    recent.union_with(company.of_running(node));
                    recent
                }
                Source::Join(join) => {
                    let members = net.model.joins[join].members.iter().enumerate();
                    let through_each = members.map(|(place, &member)| {
                        let mut recent = company.of_arrival(join, place).clone();
                        recent.union_with(&handed_on[member]);
                        recent
                    });
                    let through_all = through_each.reduce(|mut all, recent| {
                        all.intersect_with(&recent);
                        all
                    });
                    through_all.unwrap_or_else(|| company.none())
                }
            };
            changed |= now != handed_on[vertex];
            handed_on[vertex] = now;
        }
    }

    let mut vertices = FixedBitSet::with_capacity(net.len());
    let recent = on_start(node, &handed_on);
    let recent = recent.ones().take_while(|&fact| fact < nodes.len());
    // Whether `since` runs first is for the circuit to say, which does better with deferred nodes.
    recent
        .chain([net.start()])
        .for_each(|vertex| vertices.insert(vertex));
    vertices
}

/// The nodes after which the deferred nodes can be released without a run of `since`.
fn can_skip(net: &Net<'_>, order: &[usize], since: Option<usize>) -> FixedBitSet {
    fn skips(net: &Net<'_>, choice: &Choice, since: Option<usize>, known: &FixedBitSet) -> bool {
        match choice {
            Choice::All(parts) => parts.iter().all(|part| skips(net, part, since, known)),
            Choice::One(arms) => arms.iter().any(|arm| skips(net, arm, since, known)),
            Choice::Edge(edge) => match net.model.edges[*edge].to {
                Target::Node(to) if !net.model.nodes[to].options.defer => {
                    Some(to) != since && known.contains(to)
                }
                Target::Node(_) | Target::End => true,
            },
        }
    }

    let (mut known, mut changed) = (FixedBitSet::with_capacity(net.len()), true);
    while std::mem::take(&mut changed) {
        for &node in order
            .iter()
            .filter(|&&vertex| vertex < net.model.nodes.len())
        {
            changed |= skips(net, &net.choices[node], since, &known) && !known.put(node);
        }
    }
    known
}
