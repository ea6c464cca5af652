//! The map of a graph that has too many runs to follow.
//!
//! It answers one question with caution: can a node start before any of some other nodes has run? Call
//! those the providers. Each point stands for a fact, which holds once enough of the points before it
//! do, and a point that names a provider leads nowhere. A node that no such chain of facts reaches is
//! proved to start after a provider.

use super::{Part, Point};
use crate::graph::{
    check::net::{Choice, Net},
    model::{Source, Target},
};

/// The point that always holds.
const GIVEN: usize = 0;

/// A deferred node starts in a lull, when nothing else is left to run. By then more has run than the
/// nodes on its own way, and the last two lists account for that.
struct Circuit<'a> {
    net: &'a Net<'a>,
    points: Vec<Point>,
    /// For each vertex: it can start before any provider has run.
    starts: Vec<usize>,
    /// For each vertex: neither it nor what it leads to need be a provider, up to the next lull.
    skips: Vec<usize>,
    /// For each vertex: it can be reached in a run that has had no provider by the next lull.
    reached: Vec<usize>,
}

pub fn build(net: &Net<'_>) -> Vec<Point> {
    let mut circuit = Circuit {
        net,
        points: vec![Point::new(1)],
        starts: Vec::new(),
        skips: Vec::new(),
        reached: Vec::new(),
    };
    (0..net.len()).for_each(|vertex| circuit.add_vertex(vertex));
    let nodes = &net.model.nodes;
    let defers = |vertex: usize| nodes.get(vertex).is_some_and(|node| node.options.defer);
    let has_lulls = (0..nodes.len()).any(defers);
    for vertex in 0..net.len() {
        for &next in net.forward[vertex].iter().filter(|&&next| !defers(next)) {
            circuit.link(circuit.starts[vertex], circuit.starts[next]);
        }
        if has_lulls {
            circuit.add_lull(vertex);
        }
    }
    circuit.points
}

impl Circuit<'_> {
    fn add_vertex(&mut self, vertex: usize) {
        let (model, skips) = (self.net.model, self.point(1));
        let (starts, reached) = match self.net.source(vertex) {
            Source::Start => (GIVEN, GIVEN),
            Source::Join(join) => {
                let members = model.joins[join].members.len();
                (self.point(members), self.point(members))
            }
            Source::Node(node) => {
                let starts = self.point(1);
                if model.nodes[node].fanned_out {
                    self.points[starts].tasks.push((node, Part::AnyTasks));
                } else {
                    self.points[starts].tasks.push((node, Part::OneTask));
                    self.points[skips].tasks.push((node, Part::Foreseen));
                }
                let defers = model.nodes[node].options.defer;
                (starts, if defers { starts } else { self.point(1) })
            }
        };
        self.starts.push(starts);
        self.skips.push(skips);
        self.reached.push(reached);
    }

    fn add_lull(&mut self, vertex: usize) {
        let net = self.net;
        let taken = self.all(&[self.reached[vertex], self.skips[vertex]]);
        let skips = self.follow(&net.choices[vertex], taken);
        self.link(skips, self.skips[vertex]);
        for &join in net.joins_of.get(vertex).into_iter().flatten() {
            self.link(taken, self.reached[net.vertex(Source::Join(join))]);
        }
    }

    /// Links `taken` to all that `choice` reaches, and gives the point for its skipping every provider.
    fn follow(&mut self, choice: &Choice, taken: usize) -> usize {
        let model = self.net.model;
        match choice {
            Choice::Edge(edge) => {
                let Target::Node(to) = model.edges[*edge].to else {
                    return GIVEN;
                };
                self.link(taken, self.reached[to]);
                if model.nodes[to].options.defer {
                    GIVEN
                } else {
                    self.skips[to]
                }
            }
            Choice::All(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|part| self.follow(part, taken)));
                self.all(&parts)
            }
            Choice::One(arms) => {
                let any = self.point(1);
                for arm in arms {
                    let chosen = self.point(2);
                    let skips = self.follow(arm, chosen);
                    self.link(taken, chosen);
                    self.link(skips, chosen);
                    self.link(skips, any);
                }
                any
            }
        }
    }

    fn all(&mut self, facts: &[usize]) -> usize {
        match *facts {
            [] => GIVEN,
            [only] => only,
            _ => {
                let all = self.point(facts.len());
                facts.iter().for_each(|&fact| self.link(fact, all));
                all
            }
        }
    }

    fn point(&mut self, waits: usize) -> usize {
        self.points.push(Point::new(waits));
        self.points.len() - 1
    }

    fn link(&mut self, from: usize, to: usize) {
        self.points[from].next.push(to);
    }
}
