//! Works out a log for a checkpoint that has none, as in format 1. It says only what is certain.

use std::collections::HashSet;

use crate::{
    Change, Edge, NodeId, Op, Origin, Topology,
    record::{checkpoint::Checkpoint, log::Log},
    state::{
        change::{Effect, EffectKind, difference},
        fields::Fields,
    },
    step::saved::{Position, SavedNode, SavedRoute},
    value::Repr,
};

/// `before` is the state at the checkpoint before this one.
pub fn log(graph: Topology, checkpoint: &Checkpoint, before: &Fields) -> Log {
    let changes = checkpoint
        .effects
        .iter()
        .cloned()
        .filter_map(|Effect { field, kind, value }| {
            let (kind, value) = match before.0.get(&field) {
                Some(old) if checkpoint.snapshot.is_some() => difference(old, value)?,
                _ => (kind, value),
            };
            let op = match (kind, &value.0) {
                (EffectKind::Set | EffectKind::Excerpt(..), _) => Op::Set,
                (EffectKind::Extend, Repr::Text(_)) => Op::Concat,
                (EffectKind::Extend, Repr::Map(_)) => Op::Merge,
                (EffectKind::Extend, _) => Op::Append,
                (EffectKind::Replace(_), _) => Op::Upsert,
                (EffectKind::Remove, _) => Op::Remove,
            };
            Some(Change { field, op, value })
        });
    let mut log = Log::default();
    log.add_writes(String::new(), changes.collect());
    if matches!(checkpoint.origin, Origin::Input | Origin::Step) {
        log.routes = routes(graph, checkpoint.origin, &checkpoint.position);
    }
    log
}

/// Infers the edges that led from the nodes that ran to the next ones. If two possible edges differ
/// only in their labels, the route gets no label.
fn routes(
    graph: Topology,
    origin: Origin,
    Position {
        last,
        before,
        after,
    }: &Position,
) -> Vec<SavedRoute> {
    let nodes = |saved: &[SavedNode]| {
        HashSet::<NodeId>::from_iter(saved.iter().filter_map(|saved| graph.node(&saved.node)))
    };
    let (ran, waited) = (nodes(last), nodes(&before.deferred));
    let reached = &nodes(&after.next) | &nodes(&after.deferred);
    let is_open = |members: &[NodeId]| {
        let mut open = after.joins.iter();
        open.any(|join| {
            join.members
                .iter()
                .map(|name| graph.node(name))
                .eq(members.iter().copied().map(Some))
        })
    };
    let is_possible = |edge: &Edge| {
        let has_left = match edge.sources()[..] {
            [] => origin == Origin::Input,
            ref members => members.iter().any(|node| ran.contains(node)) && !is_open(members),
        };
        has_left
            && edge
                .target()
                .map_or(after.ended, |node| reached.contains(&node))
    };
    let possible = Vec::from_iter(graph.edges().filter(is_possible));
    let mut routes = Vec::new();
    for edge in &possible {
        let rivals = Vec::from_iter(
            possible
                .iter()
                .filter(|other| *other != edge && other.target() == edge.target()),
        );
        let was_reached = edge
            .target()
            .map_or(before.ended, |node| waited.contains(&node));
        let mut route = SavedRoute::from(*edge);
        if edge.is_conditional()
            && (was_reached || rivals.iter().any(|rival| rival.sources() != edge.sources()))
        {
            continue;
        } else if edge.is_conditional() && !rivals.is_empty() {
            route.2.clear();
        }
        if !routes.contains(&route) {
            routes.push(route);
        }
    }
    routes
}
