//! Faults that show in the edges alone. Each is reported where it begins, not at every node that it
//! affects.

use fixedbitset::FixedBitSet;

use super::{
    Fault,
    net::{Links, Net, path, reach, roots},
};
use crate::graph::model::{Origin, Source, Target};

pub fn check(net: &Net<'_>) -> Vec<Fault> {
    let model = net.model;
    let excused = Excused::new(net);
    if !model.edges.iter().any(|edge| edge.from == Source::Start) {
        return vec![Fault::NoEntry];
    }
    let mut faults = Vec::new();
    let is_node = |vertex: usize| vertex < model.nodes.len();

    let entered: Vec<_> = excused.entered.into_iter().chain([net.start()]).collect();
    let reached = reach(&net.forward, &entered, &|_| true);
    for node in roots(&net.forward, &|vertex| !reached.contains(vertex)) {
        let behind = reach(&net.forward, &[node], &|vertex| !reached.contains(vertex));
        let behind = behind
            .ones()
            .filter(|&other| other != node && is_node(other))
            .collect();
        faults.extend(is_node(node).then_some(Fault::Unreachable { node, behind }));
    }

    let ending = model.edges.iter().filter(|edge| edge.to == Target::End);
    let ending = ending.map(|edge| net.vertex(edge.from));
    let ending: Vec<_> = ending.chain(excused.left).collect();
    let live = reach(&net.backward, &ending, &|_| true);
    for sink in roots(&net.backward, &|vertex| {
        reached.contains(vertex) && !live.contains(vertex)
    }) {
        let way_in = net.sources(path(&net.forward, net.start(), sink).unwrap_or_default());
        match path(&net.forward, sink, sink) {
            Some(cycle) => faults.push(Fault::Trapped {
                path: way_in,
                cycle: net.sources(cycle),
            }),
            None => faults.extend(is_node(sink).then_some(Fault::DeadEnd {
                node: sink,
                path: way_in,
            })),
        }
    }

    faults.extend(endless_cycles(net, |vertex| {
        reached.contains(vertex) && live.contains(vertex)
    }));
    faults
}

/// The vertices that count as having a way in or a way out, because an unknown name may have been
/// meant for them.
struct Excused {
    entered: Vec<usize>,
    left: Vec<usize>,
}

impl Excused {
    fn new(net: &Net<'_>) -> Self {
        let nodes = &net.model.nodes;
        let has_edges_out = |node| {
            net.model
                .edges
                .iter()
                .any(|edge| edge.from == Source::Node(node))
        };
        let (mut entered, mut left) = (Vec::new(), Vec::new());
        let mut any_could_be_meant = false;
        for (unknown, node) in nodes.iter().enumerate() {
            if let Origin::Unknown { nearest } = node.origin {
                entered.extend(nearest.into_iter().chain([unknown]));
                left.extend(nearest.into_iter().chain([unknown]));
                any_could_be_meant |= nearest.is_none();
            }
        }
        if any_could_be_meant {
            entered.extend((0..nodes.len()).filter(|&node| net.backward[node].is_empty()));
            left.extend((0..nodes.len()).filter(|&node| !has_edges_out(node)));
        }
        Self { entered, left }
    }
}

/// Cycles among the vertices `within` that no route can stop.
fn endless_cycles(net: &Net<'_>, within: impl Fn(usize) -> bool) -> Vec<Fault> {
    let model = net.model;
    let mut certain: Links = vec![Vec::new(); net.len()];
    // How many more of its certain ways in a vertex can lose and still be sure to run again.
    let mut spare = vec![0; net.len()];
    for edge in model.edges.iter().filter(|edge| !edge.kind.conditional) {
        if let Target::Node(to) = edge.to {
            certain[net.vertex(edge.from)].push(to);
            spare[to] += 1;
        }
    }
    for (index, join) in model.joins.iter().enumerate() {
        let vertex = net.vertex(Source::Join(index));
        join.members
            .iter()
            .for_each(|&member| certain[member].push(vertex));
        spare[vertex] = 1;
    }

    let mut stops = FixedBitSet::with_capacity(net.len());
    let mut pending: Vec<_> = (0..net.len())
        .filter(|&v| spare[v] == 0 || !within(v))
        .collect();
    while let Some(vertex) = pending.pop() {
        if !stops.put(vertex) {
            for &next in &certain[vertex] {
                spare[next] -= 1;
                pending.extend((spare[next] == 0).then_some(next));
            }
        }
    }

    certain
        .iter_mut()
        .for_each(|links| links.retain(|&next| !stops.contains(next)));
    let cycle_from = |root| {
        let cycle = path(&certain, root, root)?;
        let mut links = cycle
            .windows(2)
            .rev()
            .map(|link| (net.source(link[0]), Target::Node(link[1])));
        let edge = links.find_map(|link| {
            let mut edges = model.edges.iter();
            edges.position(|edge| (edge.from, edge.to) == link && !edge.kind.conditional)
        })?;
        let cycle = net.sources(cycle);
        Some(Fault::EndlessCycle { cycle, edge })
    };
    let roots = roots(&certain, &|vertex| !stops.contains(vertex));
    roots.into_iter().filter_map(cycle_from).collect()
}
