//! The step rules and the meaning of each promise, written out as simply as they can be.

use std::collections::{BTreeMap, BTreeSet};

use crate::sketch::{Body, Promise, Sketch, Way};

/// How many tasks each node has in one step. The target of an empty `for` is there, with none.
pub type Step = BTreeMap<usize, usize>;

/// Runs are followed this far, or until there are this many.
const MOST_STEPS: usize = 12;
const MOST_RUNS: usize = 1500;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    steps: Vec<Step>,
    deferred: Step,
    arrived: BTreeSet<(usize, usize)>,
}

impl Body {
    fn may_write(self, field: usize) -> bool {
        self.names(field) || matches!((self, field), (Self::Wide, _) | (Self::Child, 0))
    }

    fn names(self, field: usize) -> bool {
        matches!(self, Self::Narrow(fields) if fields >> field & 1 == 1)
    }
}

impl Sketch {
    fn bodies(&self, node: usize) -> impl Iterator<Item = Body> {
        [self.nodes[node].body]
            .into_iter()
            .chain(self.nodes[node].fallback)
    }

    /// Whether `node` starts in the last of `steps`, and thereby breaks the promise.
    pub fn breaks(&self, (node, promise): &(usize, Promise), steps: &[Step]) -> bool {
        let ran = |step: &Step| Vec::from_iter(step.keys().copied().filter(|node| step[node] > 0));
        let (now, earlier) = steps.split_last().unwrap();
        let earlier = Vec::from_iter(earlier.iter().map(ran));
        if !ran(now).contains(node) {
            return false;
        }
        let holds = match promise {
            Promise::AtMostOnce => now[node] == 1 && !earlier.concat().contains(node),
            Promise::Needs(fields) => fields.iter().all(|&field| {
                (earlier.concat().iter())
                    .any(|&other| self.bodies(other).all(|body| body.names(field)))
            }),
            Promise::After { nodes, unchanged } => nodes.iter().all(|first| {
                let changes = |other: &usize| {
                    let writes = |&field| self.bodies(*other).any(|body| body.may_write(field));
                    other != first && unchanged.iter().any(writes)
                };
                let last_run = earlier.iter().rposition(|step| step.contains(first));
                last_run.is_some_and(|step| !earlier[step..].concat().iter().any(changes))
            }),
        };
        !holds
    }

    /// The beginnings of all runs, shortest first, and the length up to which none is left out.
    pub fn every_run(&self) -> (Vec<Vec<Step>>, usize) {
        let (mut all, mut runs) = (Vec::new(), BTreeSet::from([Run::default()]));
        for len in 1..=MOST_STEPS {
            runs = runs
                .iter()
                .flat_map(|run| self.continuations(run))
                .collect();
            all.extend(runs.iter().map(|run| run.steps.clone()));
            if runs.len() > MOST_RUNS {
                return (all, len);
            }
        }
        (
            all,
            if runs.is_empty() {
                usize::MAX
            } else {
                MOST_STEPS
            },
        )
    }

    fn continuations(&self, run: &Run) -> Vec<Run> {
        let (mut run, mut followed) = (run.clone(), Vec::new());
        let ran = run.steps.last().cloned().unwrap_or_default();
        for (index, rule) in self.rules.iter().enumerate() {
            let times = match rule.from[..] {
                [] => usize::from(run.steps.is_empty()),
                [node] if self.is_fanned_out(node) => usize::from(ran.contains_key(&node)),
                [node] => ran.get(&node).copied().unwrap_or(0),
                _ => {
                    let arriving = rule.from.iter().filter(|node| ran.contains_key(node));
                    run.arrived.extend(arriving.map(|&node| (index, node)));
                    let fires = rule
                        .from
                        .iter()
                        .all(|&node| run.arrived.contains(&(index, node)));
                    run.arrived.retain(|&(join, _)| !fires || join != index);
                    usize::from(fires)
                }
            };
            followed.extend([rule].repeat(times));
        }

        run.steps.push(Step::new());
        let mut runs = BTreeSet::from([run]);
        for rule in followed {
            let take_arm = |arm: &BTreeSet<_>| {
                let take = |runs: Vec<Run>, &edge| {
                    runs.iter().flat_map(|run| self.take(run, edge)).collect()
                };
                arm.iter().fold(Vec::from_iter(runs.clone()), take)
            };
            runs = rule.arms.iter().flat_map(take_arm).collect();
        }
        let release = |mut run: Run| {
            let step = run.steps.last_mut()?;
            if step.is_empty() {
                *step = std::mem::take(&mut run.deferred);
            }
            (!step.is_empty()).then_some(run)
        };
        runs.into_iter().filter_map(release).collect()
    }

    fn take(&self, run: &Run, (node, way): (usize, Way)) -> Vec<Run> {
        let add = |more: usize| {
            let mut run = run.clone();
            let step = if self.nodes[node].deferred {
                &mut run.deferred
            } else {
                run.steps.last_mut().unwrap()
            };
            let tasks = step.entry(node).or_default();
            *tasks = match way {
                Way::Plain => 1,
                Way::Argument if !self.is_fanned_out(node) => *tasks + 1,
                // The edges of a `for` target are followed once, so two tasks stand for any more.
                Way::Argument | Way::For => (*tasks + more).min(2),
            };
            run
        };
        if way == Way::For {
            vec![add(0), add(2)]
        } else {
            vec![add(1)]
        }
    }

    fn is_fanned_out(&self, node: usize) -> bool {
        let mut arms = self.rules.iter().flat_map(|rule| &rule.arms);
        arms.any(|arm| arm.contains(&(node, Way::For)))
    }
}
