//! Finds nodes that plain edges from the branches of one fork reach in different steps.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;

use super::{
    Fault,
    net::{Net, path, reach},
};
use crate::graph::{ast::Lint, model::Target};

pub fn check(net: &Net<'_>, together: &[FixedBitSet]) -> Vec<Fault> {
    let model = net.model;
    let mut edges_into = vec![Vec::new(); model.nodes.len()];
    for (index, edge) in model.edges.iter().enumerate() {
        // An edge of a fork is that branch's first, even if a route chose the fork.
        if let Target::Node(to) = edge.to
            && !edge.passes_value
            && (!edge.kind.conditional || edge.kind.fork)
        {
            edges_into[to].push(index);
        }
    }

    let mut faults = Vec::new();
    // Whatever follows a node that runs twice also does, through no fault of its own.
    let mut repeats = FixedBitSet::with_capacity(net.len());
    for (node, edges) in edges_into.iter().enumerate() {
        if edges.len() < 2
            || together[node].is_clear()
            || repeats.contains(node)
            || model.nodes[node].options.defer
        {
            continue;
        }
        // In a loop the laps overlap, and either edge can be the later. Blame the longer branch.
        let mut edges = edges.clone();
        let depth = |edge: usize| {
            path(
                &net.forward,
                net.start(),
                net.vertex(model.edges[edge].from),
            )
        };
        edges.sort_by_cached_key(|&edge| Reverse(depth(edge).map(|path| path.len())));
        if let Some((early, late)) = find(net, together, node, &edges) {
            repeats.union_with(&reach(&net.forward, &[node], &|_| true));
            let sources = [early, late].map(|edge| net.vertex(model.edges[edge].from));
            let nodes = sources
                .into_iter()
                .filter(|&vertex| vertex < model.nodes.len());
            if !model.allows(Lint::UnevenMerge, nodes.chain([node])) {
                faults.push(Fault::UnevenMerge { early, late });
            }
        }
    }
    faults
}

/// Two of the `edges` into `node`, such that when the first has made it run, a task beside it is still
/// on its way to the second.
fn find(
    net: &Net<'_>,
    together: &[FixedBitSet],
    node: usize,
    edges: &[usize],
) -> Option<(usize, usize)> {
    let source = |edge: usize| net.vertex(net.model.edges[edge].from);
    let upstream = |edge| reach(&net.backward, &[source(edge)], &|vertex| vertex != node);
    let rivals = &together[node];
    // A task that gets here has met what came from `node`, so from here on it is the next lap.
    let next_lap = reach(&net.forward, &[node], &|vertex| !rivals.contains(vertex));

    let mut upstreams = None;
    for (position, &late) in edges.iter().enumerate() {
        if net.model.edges[late].kind.conditional || next_lap.contains(source(late)) {
            continue;
        }
        let mut stragglers = reach(&net.backward, &[source(late)], &|vertex| {
            !next_lap.contains(vertex)
        });
        stragglers.intersect_with(rivals);
        if stragglers.is_clear() {
            continue;
        }
        let upstreams =
            upstreams.get_or_insert_with(|| Vec::from_iter(edges.iter().map(|&e| upstream(e))));
        let late_branch = &upstreams[position];
        // The shortest branch first: a longer one may well arrive in the same step as `late`.
        for (&early, early_branch) in edges.iter().zip(upstreams.iter()).rev() {
            let from = source(early);
            let is_fork = late_branch.contains(from);
            let ran_beside = |vertex: &usize| {
                together
                    .get(*vertex)
                    .is_some_and(|t| !t.is_disjoint(late_branch))
            };
            let is_sibling = ran_beside(&from)
                || (from >= together.len() && net.backward[from].iter().any(ran_beside));
            if from != node
                && (is_fork || is_sibling)
                && stragglers.ones().any(|y| !early_branch.contains(y))
            {
                return Some((early, late));
            }
        }
    }
    None
}
