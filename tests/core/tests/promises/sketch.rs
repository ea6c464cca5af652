//! Random graphs with promises, and their source.

use std::collections::BTreeSet;

use fastrand::Rng;

pub const FIELDS: usize = 2;

/// What a function may write. A narrow one has a bit for each field that it names.
#[derive(Clone, Copy)]
pub enum Body {
    Narrow(u8),
    Wide,
    /// A subgraph that shares the state, and may write the first field.
    Child,
}

pub struct Node {
    pub body: Body,
    pub fallback: Option<Body>,
    pub deferred: bool,
    /// The ways in which edges may lead to it.
    ways: &'static [Way],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Plain,
    Argument,
    For,
}

/// Once all of `from` have run, go to every target of one arm. An empty `from` is `START`, and an
/// empty arm is `END`.
pub struct Rule {
    pub from: Vec<usize>,
    pub arms: Vec<BTreeSet<(usize, Way)>>,
}

#[derive(Clone, Debug)]
pub enum Promise {
    After {
        nodes: Vec<usize>,
        unchanged: Vec<usize>,
    },
    AtMostOnce,
    Needs(Vec<usize>),
}

pub struct Sketch {
    pub nodes: Vec<Node>,
    pub rules: Vec<Rule>,
    pub promises: Vec<(usize, Promise)>,
}

impl Node {
    fn random(rng: &mut Rng) -> Self {
        let function = |rng: &mut Rng| match rng.u8(..8) {
            0 => Body::Wide,
            roll => Body::Narrow(roll % 4),
        };
        let ways: &[Way] = match rng.u8(..12) {
            0 => &[Way::Argument],
            1 => &[Way::For],
            2 => &[Way::Argument, Way::For],
            _ => &[Way::Plain],
        };
        let is_child = ways == [Way::Plain] && rng.u8(..8) == 0;
        Self {
            body: if is_child { Body::Child } else { function(rng) },
            fallback: (rng.u8(..6) == 0).then(|| function(rng)),
            deferred: rng.u8(..6) == 0,
            ways,
        }
    }
}

impl Sketch {
    /// Its edges mostly lead forwards, so that it is likely to pass the other checks.
    pub fn random(rng: &mut Rng) -> Self {
        let len = rng.usize(3..8);
        let mut sketch = Self {
            nodes: (0..len).map(|_| Node::random(rng)).collect(),
            rules: Vec::new(),
            promises: Vec::new(),
        };
        sketch.add_rule(rng, Vec::new());
        let members = BTreeSet::from_iter((0..rng.usize(..4)).map(|_| rng.usize(..len - 1)));
        let members = Vec::from_iter(members);
        for node in 0..len {
            if members.len() < 2 || !members.contains(&node) || rng.u8(..4) == 0 {
                sketch.add_rule(rng, vec![node]);
            }
        }
        if members.len() > 1 {
            sketch.add_rule(rng, members);
        }
        for node in 0..len {
            sketch.lead_to(rng, node);
            sketch.add_promises(rng, node);
        }
        sketch
    }

    fn target(&self, rng: &mut Rng, node: usize) -> (usize, Way) {
        (node, *rng.choice(self.nodes[node].ways).unwrap())
    }

    fn add_rule(&mut self, rng: &mut Rng, from: Vec<usize>) {
        let (len, after) = (self.nodes.len(), from.last().map_or(0, |last| last + 1));
        let arms = (0..[1, 1, 2, 2, 3][rng.usize(..5)]).map(|arm| {
            let goes_back = arm > 0 && rng.u8(..3) == 0;
            let nodes = if goes_back {
                0..after.max(1)
            } else {
                after..after + 2
            };
            let targets = (0..[1, 1, 2][rng.usize(..3)]).filter_map(|_| {
                let node = rng.usize(nodes.clone());
                (node < len).then(|| self.target(rng, node))
            });
            targets.collect()
        });
        let arms = arms.collect();
        self.rules.push(Rule { from, arms });
    }

    /// Makes sure that an edge leads to `node` from an earlier one.
    fn lead_to(&mut self, rng: &mut Rng, node: usize) {
        let target = self.target(rng, node);
        let earlier =
            (self.rules.iter_mut()).filter(|rule| rule.from.iter().all(|&from| from < node));
        let arms = Vec::from_iter(earlier.flat_map(|rule| &mut rule.arms));
        if !arms.iter().any(|arm| arm.iter().any(|to| to.0 == node)) {
            rng.choice(arms).unwrap().insert(target);
        }
    }

    fn add_promises(&mut self, rng: &mut Rng, node: usize) {
        let some = |rng: &mut Rng, below| {
            Vec::from_iter((0..1 + rng.u8(..4) / 3).map(|_| rng.usize(..below)))
        };
        self.promises.push((node, Promise::AtMostOnce));
        self.promises
            .push((node, Promise::Needs(some(rng, FIELDS))));
        for round in (0..3).filter(|_| node > 0) {
            let nodes = some(rng, node);
            let unchanged = if round == 0 {
                Vec::new()
            } else {
                some(rng, FIELDS)
            };
            self.promises
                .push((node, Promise::After { nodes, unchanged }));
        }
    }

    /// The graph `Flow{number}`. Promise `n` is alone on line `n + 1`, counting from 0, if it is `kept`.
    ///
    /// With a `crowd`, it has a branch of more tasks than the compiler follows, and is approximated.
    pub fn source(&self, number: usize, crowd: bool, kept: &dyn Fn(usize) -> bool) -> String {
        let mut source = format!(
            "graph! {{ #[allow(uneven_merge, write_conflict, stalled_join)] Flow{number}<Sheet, Dice> {{ nodes {{"
        );
        for node in 0..self.nodes.len() {
            for (index, (_, promise)) in
                (self.promises.iter().enumerate()).filter(|(_, p)| p.0 == node)
            {
                source.push('\n');
                source.extend(kept(index).then(|| promise.source()));
            }
            source += &self.declaration(node);
        }
        source += &if crowd {
            let tasks = "crowd(0), ".repeat(9);
            format!("crowd = writes0::<u64, false> }} START -> [{tasks}]; crowd -> END;")
        } else {
            "}".to_owned()
        };
        source.extend(self.rules.iter().map(Rule::source));
        source + "} }\n"
    }

    fn declaration(&self, index: usize) -> String {
        let node = &self.nodes[index];
        let function = |body, argument: &str, fails: bool| match body {
            Body::Narrow(fields) => format!("writes{fields}::<{argument}, {fails}>"),
            Body::Wide => format!("wide::<{argument}, {fails}>"),
            Body::Child => "Child".to_owned(),
        };
        let defer = if node.deferred { "#[defer]" } else { "" };
        let fallback = node
            .fallback
            .map(|body| format!("#[on_error({})]", function(body, "RunError", false)));
        let argument = if node.ways == [Way::Plain] {
            "()"
        } else {
            "u64"
        };
        let value = function(node.body, argument, fallback.is_some());
        format!(
            " {defer} {} n{index} = {value}, ",
            fallback.unwrap_or_default()
        )
    }
}

fn list(prefix: &str, numbers: &[usize]) -> String {
    Vec::from_iter(numbers.iter().map(|number| format!("{prefix}{number}"))).join(", ")
}

impl Promise {
    fn source(&self) -> String {
        match self {
            Self::After { nodes, unchanged } if unchanged.is_empty() => {
                format!("#[after({})]", list("n", nodes))
            }
            Self::After { nodes, unchanged } => {
                format!(
                    "#[after({}, unchanged({}))]",
                    list("n", nodes),
                    list("f", unchanged)
                )
            }
            Self::AtMostOnce => "#[at_most_once]".to_owned(),
            Self::Needs(fields) => format!("#[needs({})]", list("f", fields)),
        }
    }
}

impl Rule {
    fn source(&self) -> String {
        let from = match self.from[..] {
            [] => "START".to_owned(),
            _ => format!("[{}]", list("n", &self.from)),
        };
        let arms = self.arms.iter().map(|arm| {
            let targets = arm.iter().map(|(node, way)| match way {
                Way::Plain => format!("n{node}, "),
                Way::Argument => format!("n{node}(0), "),
                Way::For => format!("for item in 0..deps.roll(3) => n{node}(item), "),
            });
            if arm.is_empty() {
                "END".to_owned()
            } else {
                format!("[{}]", String::from_iter(targets))
            }
        });
        let arms = Vec::from_iter(arms);
        let [others @ .., last] = &arms[..] else {
            unreachable!()
        };
        if others.is_empty() {
            return format!(" {from} -> {last};");
        }
        let others = String::from_iter(
            others
                .iter()
                .enumerate()
                .map(|(n, arm)| format!("{n} => {arm}, ")),
        );
        format!(
            " {from} -> match deps.roll({}) {{ {others} _ => {last} }};",
            arms.len()
        )
    }
}
