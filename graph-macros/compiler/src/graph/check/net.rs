//! The graph as the checks see it. Its vertices are the nodes, then the joins, then `START`.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

use crate::graph::{
    ast::Flow,
    model::{Model, Source, Target},
};

/// For each vertex, its neighbours in one direction.
pub type Links = Vec<Vec<usize>>;

pub struct Net<'a> {
    pub model: &'a Model,
    pub forward: Links,
    pub backward: Links,
    /// What each vertex can do when it has run.
    pub choices: Vec<Choice>,
    /// The joins that each node is a member of.
    pub joins_of: Links,
}

pub enum Choice {
    Edge(usize),
    All(Vec<Self>),
    One(Vec<Self>),
}

impl Choice {
    fn of(flow: &Flow<usize>) -> Self {
        match flow {
            Flow::Go(edge, _) | Flow::For { to: edge, .. } => Self::Edge(*edge),
            Flow::Fork(branches, _) => Self::All(branches.iter().map(Self::of).collect()),
            Flow::Match { arms, .. } => {
                Self::One(arms.iter().map(|arm| Self::of(&arm.flow)).collect())
            }
            Flow::If {
                branches,
                otherwise,
            } => {
                let arms = branches.iter().map(|(_, flow)| flow).chain([&**otherwise]);
                Self::One(arms.map(Self::of).collect())
            }
        }
    }
}

impl<'a> Net<'a> {
    pub fn new(model: &'a Model) -> Self {
        let len = model.nodes.len() + model.joins.len() + 1;
        let mut net = Self {
            model,
            forward: vec![Vec::new(); len],
            backward: vec![Vec::new(); len],
            choices: Vec::new(),
            joins_of: model.joins_of(),
        };
        for edge in &model.edges {
            if let Target::Node(to) = edge.to {
                net.link(net.vertex(edge.from), to);
            }
        }
        for (index, join) in model.joins.iter().enumerate() {
            for &member in &join.members {
                net.link(member, net.vertex(Source::Join(index)));
            }
        }
        let mut rules: Vec<_> = (0..len).map(|_| Vec::new()).collect();
        for rule in &model.rules {
            rules[net.vertex(rule.from)].push(Choice::of(&rule.flow));
        }
        net.choices = rules.into_iter().map(Choice::All).collect();
        net
    }

    fn link(&mut self, from: usize, to: usize) {
        self.forward[from].push(to);
        self.backward[to].push(from);
    }

    pub fn len(&self) -> usize {
        self.forward.len()
    }

    pub fn start(&self) -> usize {
        self.len() - 1
    }

    pub fn vertex(&self, source: Source) -> usize {
        match source {
            Source::Node(node) => node,
            Source::Join(join) => self.model.nodes.len() + join,
            Source::Start => self.start(),
        }
    }

    pub fn source(&self, vertex: usize) -> Source {
        match vertex.checked_sub(self.model.nodes.len()) {
            None => Source::Node(vertex),
            Some(_) if vertex == self.start() => Source::Start,
            Some(join) => Source::Join(join),
        }
    }

    pub fn sources(&self, vertices: impl IntoIterator<Item = usize>) -> Vec<Source> {
        vertices
            .into_iter()
            .map(|vertex| self.source(vertex))
            .collect()
    }

    /// Whether the user has turned `lint` off for the join, on any node at either side of it.
    pub fn join_allows(&self, lint: crate::graph::ast::Lint, join: usize) -> bool {
        let vertex = self.vertex(Source::Join(join));
        let nodes = self.backward[vertex].iter().chain(&self.forward[vertex]);
        self.model.allows(lint, nodes.copied())
    }
}

/// The vertices `from`, and all that can be reached from them through `passable` ones.
pub fn reach(links: &Links, from: &[usize], passable: &dyn Fn(usize) -> bool) -> FixedBitSet {
    let mut reached = FixedBitSet::with_capacity(links.len());
    let mut pending = from.to_vec();
    pending.retain(|&vertex| !reached.put(vertex));
    while let Some(vertex) = pending.pop() {
        for &next in &links[vertex] {
            if passable(next) && !reached.put(next) {
                pending.push(next);
            }
        }
    }
    reached
}

/// A shortest path of at least one link, with both its ends.
pub fn path(links: &Links, from: usize, to: usize) -> Option<Vec<usize>> {
    let mut came_from = vec![None; links.len()];
    let mut pending = VecDeque::from([from]);
    while came_from[to].is_none() {
        let vertex = pending.pop_front()?;
        for &next in &links[vertex] {
            if came_from[next].is_none() {
                came_from[next] = Some(vertex);
                pending.push_back(next);
            }
        }
    }
    let mut path = vec![to, came_from[to]?];
    while let Some(&last) = path.last().filter(|&&last| last != from) {
        path.push(came_from[last]?);
    }
    path.reverse();
    Some(path)
}

/// The vertices `within`, each after those that it leads to unless they are on a cycle.
pub fn postorder(links: &Links, within: &dyn Fn(usize) -> bool) -> Vec<usize> {
    let (mut seen, mut order) = (FixedBitSet::with_capacity(links.len()), Vec::new());
    let mut open = Vec::new();
    for root in (0..links.len()).filter(|&vertex| within(vertex)) {
        open.extend((!seen.put(root)).then(|| (root, links[root].iter())));
        while let Some((vertex, rest)) = open.last_mut() {
            match rest.find(|&&next| within(next) && !seen.put(next)) {
                Some(&next) => open.push((next, links[next].iter())),
                None => {
                    order.push(*vertex);
                    open.pop();
                }
            }
        }
    }
    order
}

/// The fewest vertices `within` from which all the others there can be reached, in order.
pub fn roots(links: &Links, within: &dyn Fn(usize) -> bool) -> Vec<usize> {
    let mut covered = FixedBitSet::with_capacity(links.len());
    let mut roots = Vec::new();
    for vertex in postorder(links, within).into_iter().rev() {
        if !covered.contains(vertex) {
            let more = reach(links, &[vertex], &|next| {
                within(next) && !covered.contains(next)
            });
            covered.union_with(&more);
            roots.push(vertex);
        }
    }
    roots.sort_unstable();
    roots
}
