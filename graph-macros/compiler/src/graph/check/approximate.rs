//! For graphs with too many runs to follow. It finds every fault that exploring would, in polynomial
//! time, and may find more.
//!
//! In place of whole moments it tracks which *pairs* of facts can hold at once. A join can fire beside
//! a fact only if each of its members can have run beside that fact, which is what keeps the nodes
//! after a join apart from the branches before it.

use fixedbitset::FixedBitSet;

use super::{
    Behaviour, Fault,
    net::{Choice, Net, postorder},
    promises::Order,
};
use crate::graph::{
    ast::Lint,
    model::{Edge, Source, Target},
};

pub fn approximate(net: &Net<'_>) -> Behaviour {
    let model = net.model;
    let pairs = Pairs::find(net);
    let (mut ran, mut together) = (FixedBitSet::with_capacity(net.len()), Vec::new());
    for node in 0..model.nodes.len() {
        let mut rivals = FixedBitSet::with_capacity(net.len());
        let others = pairs.with[node]
            .ones()
            .take_while(|&fact| fact < model.nodes.len());
        others.for_each(|other| rivals.insert(other));
        if rivals.contains(node) {
            ran.insert(node);
        }
        if !pairs.twice.contains(node) && !model.nodes[node].fanned_out {
            rivals.remove(node);
        }
        together.push(rivals);
    }

    let mut faults = Vec::new();
    let certain = certain_unless(net, |edge| edge.to == Target::End);
    if !certain.contains(net.start()) {
        let missing = |join: usize| {
            model.joins[join]
                .members
                .iter()
                .copied()
                .filter(|&n| !certain.contains(n))
        };
        let mut joins =
            (0..model.joins.len()).filter(|&join| !net.join_allows(Lint::StalledJoin, join));
        let join = joins.clone().find(|&join| missing(join).next().is_some());
        faults.extend(
            join.or_else(|| joins.next())
                .map(|join| Fault::StalledJoin {
                    join,
                    missing: missing(join).collect(),
                    steps: Vec::new(),
                }),
        );
    } else if model.header.exit.is_some()
        && !certain_unless(net, |edge| edge.to == Target::End && edge.passes_value)
            .contains(net.start())
    {
        faults.push(Fault::NoExit { steps: Vec::new() });
    }
    if pairs.twice.contains(pairs.exit()) {
        faults.push(Fault::TwoExits { steps: Vec::new() });
    }
    Behaviour {
        together,
        ran,
        fired: pairs.fired,
        faults,
        order: Order::Approximate(Company {
            with: pairs.with,
            nodes: model.nodes.len(),
            arrivals: pairs.arrivals,
        }),
    }
}

/// What can hold in the same step as each fact. In each set, the numbers of nodes say which can be running.
pub struct Company {
    with: Vec<FixedBitSet>,
    nodes: usize,
    arrivals: Vec<usize>,
}

impl Company {
    pub fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.with.len())
    }

    pub fn of_running(&self, node: usize) -> &FixedBitSet {
        &self.with[node]
    }

    pub fn of_deferred(&self, node: usize) -> &FixedBitSet {
        &self.with[self.nodes + node]
    }

    /// `place` counts among the join's members.
    pub fn of_arrival(&self, join: usize, place: usize) -> &FixedBitSet {
        &self.with[self.arrivals[join] + place]
    }
}

/// The nodes that every finished run has run, unless it has taken a `goal` edge. If every such run
/// has taken one, that is all vertices, and only then does it include `START`.
fn certain_unless(net: &Net<'_>, goal: impl Fn(&Edge) -> bool + Copy) -> FixedBitSet {
    fn after(
        net: &Net<'_>,
        choice: &Choice,
        certain: &[FixedBitSet],
        goal: impl Fn(&Edge) -> bool + Copy,
    ) -> FixedBitSet {
        let of = |part| after(net, part, certain, goal);
        match choice {
            Choice::Edge(edge) => match &net.model.edges[*edge] {
                edge if goal(edge) => full_set(net.len()),
                Edge {
                    to: Target::Node(node),
                    ..
                } => certain[*node].clone(),
                Edge {
                    to: Target::End, ..
                } => FixedBitSet::with_capacity(net.len()),
            },
            Choice::One(arms) => arms
                .iter()
                .map(of)
                .fold(full_set(net.len()), |mut all, arm| {
                    all.intersect_with(&arm);
                    all
                }),
            Choice::All(parts) => {
                let mut all = FixedBitSet::with_capacity(net.len());
                parts.iter().for_each(|part| all.union_with(&of(part)));
                complete_joins(net, all, certain)
            }
        }
    }

    fn complete_joins(
        net: &Net<'_>,
        mut nodes: FixedBitSet,
        certain: &[FixedBitSet],
    ) -> FixedBitSet {
        let mut joins: Vec<_> = (0..net.model.joins.len()).collect();
        while !nodes.contains(net.start()) {
            let is_complete = |join: &mut usize| {
                net.model.joins[*join]
                    .members
                    .iter()
                    .all(|&n| nodes.contains(n))
            };
            let complete: Vec<_> = joins.extract_if(.., is_complete).collect();
            if complete.is_empty() {
                break;
            }
            for join in complete {
                nodes.union_with(&certain[net.vertex(Source::Join(join))]);
            }
        }
        nodes
    }

    // Starting from everything is sound, since a run that goes round a loop for ever never finishes.
    let mut certain = vec![full_set(net.len()); net.len()];
    let order = postorder(&net.forward, &|_| true);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &vertex in &order {
            let mut now = after(net, &net.choices[vertex], &certain, goal);
            if vertex < net.model.nodes.len() && !now.put(vertex) {
                now = complete_joins(net, now, &certain);
            }
            changed |= now != certain[vertex];
            certain[vertex] = now;
        }
    }
    certain.swap_remove(net.start())
}

/// Facts are numbered: that each node is running; that each is deferred; that an exit was reached;
/// and that each member of each join has arrived.
struct Pairs<'a> {
    net: &'a Net<'a>,
    /// For each fact, those that can hold with it. It includes itself if it can hold at all.
    with: Vec<FixedBitSet>,
    /// The facts that can hold twice over: tasks with arguments, and exits.
    twice: FixedBitSet,
    fired: FixedBitSet,
    /// What each fact can lead to in one step.
    leads_to: Vec<Vec<usize>>,
    /// The first arrival of each join, and one more for the end.
    arrivals: Vec<usize>,
    pending: Vec<(usize, usize)>,
}

impl<'a> Pairs<'a> {
    fn find(net: &'a Net<'a>) -> Self {
        let (nodes, joins) = (net.model.nodes.len(), &net.model.joins);
        let mut arrivals = vec![2 * nodes + 1];
        for join in joins {
            arrivals.push(arrivals[arrivals.len() - 1] + join.members.len());
        }
        let facts = arrivals[joins.len()];
        let mut pairs = Self {
            net,
            with: vec![FixedBitSet::with_capacity(facts); facts],
            twice: FixedBitSet::with_capacity(facts),
            fired: FixedBitSet::with_capacity(net.len()),
            leads_to: (0..facts).map(|fact| vec![fact]).collect(),
            arrivals,
            pending: Vec::new(),
        };
        for node in 0..nodes {
            pairs.leads_to[node] = pairs.outcomes(&net.choices[node]);
        }
        for join in 0..joins.len() {
            for (member, arrival) in pairs.members(join) {
                pairs.leads_to[member].push(arrival);
            }
        }

        pairs.within(&net.choices[net.start()]);
        let mut beside_joins = vec![FixedBitSet::with_capacity(facts); joins.len()];
        while !pairs.pending.is_empty() {
            while let Some((a, b)) = pairs.pending.pop() {
                pairs.step(a, b);
            }
            (0..joins.len()).for_each(|join| pairs.fire(join, &mut beside_joins));
        }
        pairs
    }

    fn exit(&self) -> usize {
        2 * self.net.model.nodes.len()
    }

    /// Each member of a join, with the fact of its arrival.
    fn members(&self, join: usize) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        self.net.model.joins[join]
            .members
            .iter()
            .copied()
            .zip(self.arrivals[join]..)
    }

    fn outcomes(&self, choice: &Choice) -> Vec<usize> {
        let nodes = &self.net.model.nodes;
        match choice {
            Choice::All(parts) | Choice::One(parts) => {
                parts.iter().flat_map(|p| self.outcomes(p)).collect()
            }
            Choice::Edge(edge) => match &self.net.model.edges[*edge] {
                Edge {
                    to: Target::Node(node),
                    ..
                } if nodes[*node].options.defer => vec![nodes.len() + node],
                Edge {
                    to: Target::Node(node),
                    ..
                } => vec![*node],
                Edge { passes_value, .. } => Vec::from_iter(passes_value.then_some(self.exit())),
            },
        }
    }

    fn add(&mut self, a: usize, b: usize) {
        if !self.with[a].put(b) {
            self.with[b].insert(a);
            self.pending.push((a, b));
        }
    }

    /// Pairs the outcomes of two different causes.
    fn cross(&mut self, left: &[usize], right: &[usize]) {
        let nodes = &self.net.model.nodes;
        for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            self.add(a, b);
            let counts =
                a == self.exit() || (a < self.exit() && nodes[a % nodes.len()].takes_argument);
            if a == b && counts && !self.twice.put(a) {
                self.pending.push((a, a));
            }
        }
    }

    /// Pairs the outcomes that one choice can have at once.
    fn within(&mut self, choice: &Choice) {
        match choice {
            Choice::Edge(_) => self
                .outcomes(choice)
                .into_iter()
                .for_each(|fact| self.add(fact, fact)),
            Choice::One(arms) => arms.iter().for_each(|arm| self.within(arm)),
            Choice::All(parts) => {
                let mut earlier = Vec::new();
                for part in parts {
                    self.within(part);
                    let outcomes = self.outcomes(part);
                    self.cross(&earlier, &outcomes);
                    earlier.extend(outcomes);
                }
            }
        }
    }

    fn step(&mut self, a: usize, b: usize) {
        let (net, nodes) = (self.net, self.net.model.nodes.len());
        let (low, high) = (a.min(b), a.max(b));
        let from_low = self.leads_to[low].clone();
        if a != b || (self.twice.contains(a) && !(a < nodes && net.model.nodes[a].fanned_out)) {
            self.cross(&from_low, &self.leads_to[high].clone());
        }
        if a == b && a < nodes {
            self.within(&net.choices[a]);
            let arrivals = from_low.iter().filter(|&&fact| fact > 2 * nodes);
            for (&arrival, &fact) in arrivals.flat_map(|a| from_low.iter().map(move |f| (a, f))) {
                self.add(arrival, fact);
            }
        }

        // Deferred nodes all start together, when nothing is running.
        if (nodes..2 * nodes).contains(&low) {
            let other = if high < 2 * nodes { high - nodes } else { high };
            self.add(low - nodes, other);
            if a == b && self.twice.contains(a) {
                self.cross(&[other], &[other]);
            }
        }
    }

    fn fire(&mut self, join: usize, beside_joins: &mut [FixedBitSet]) {
        let mut beside = full_set(self.with.len());
        for (member, arrival) in self.members(join) {
            let mut either = self.with[member].clone();
            either.union_with(&self.with[arrival]);
            beside.intersect_with(&either);
        }
        let can_complete = |pairs: &Self, join| {
            let mut members = pairs.members(join);
            members.all(|(member, arrival)| beside.contains(member) || beside.contains(arrival))
        };
        if beside == beside_joins[join] || !can_complete(self, join) {
            return;
        }

        let choice = |join| &self.net.choices[self.net.vertex(Source::Join(join))];
        let (own_choice, outcomes) = (choice(join), self.outcomes(choice(join)));
        let reset = self.arrivals[join]..self.arrivals[join + 1];
        let mut others: Vec<_> = beside
            .ones()
            .flat_map(|fact| &self.leads_to[fact])
            .copied()
            .collect();
        others.retain(|fact| !reset.contains(fact));
        for other in
            (0..beside_joins.len()).filter(|&other| other != join && can_complete(self, other))
        {
            others.extend(self.outcomes(choice(other)));
        }
        self.fired.insert(join);
        self.within(own_choice);
        self.cross(&outcomes, &others);
        beside_joins[join] = beside;
    }
}

fn full_set(len: usize) -> FixedBitSet {
    let mut set = FixedBitSet::with_capacity(len);
    set.insert_range(..);
    set
}
