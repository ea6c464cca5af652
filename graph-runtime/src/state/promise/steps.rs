//! Writes out a run that breaks a claim, step by step.

use super::{Message, Part, Promises, search::Watch};

/// A long run shows this many steps at each of its ends, and those between that bear on the claim.
const AT_EACH_END: usize = 6;
/// A wide step shows this many nodes, and the others that bear on the claim.
const NODES_SHOWN: usize = 6;

/// One node in one step of a run.
#[derive(Clone, Copy)]
pub struct Task {
    pub step: usize,
    pub node: usize,
    pub part: Part,
}

/// The tasks that explain why a run breaks a claim.
pub struct Clues {
    /// The start of the claim's own node, in the last step.
    pub start: Task,
    /// The last task that mended the claim.
    pub mender: Option<Task>,
    /// The last task that spoiled the claim. If the claim was never kept, this is the task that
    /// came nearest to mending it.
    pub culprit: Option<Task>,
}

impl Clues {
    const fn bear_on(&self, step: usize, node: Option<usize>) -> bool {
        const fn is(task: Option<Task>, step: usize, node: Option<usize>) -> bool {
            match (task, node) {
                (Some(task), Some(node)) => task.step == step && task.node == node,
                (Some(task), None) => task.step == step,
                (None, _) => false,
            }
        }
        is(Some(self.start), step, node)
            || is(self.mender, step, node)
            || is(self.culprit, step, node)
    }
}

impl Promises<'_> {
    pub(super) const fn clues(&self, watch: &Watch, steps: &[usize]) -> Clues {
        let last = steps.len() - 1;
        let start = Task {
            step: last,
            node: watch.node,
            part: Part::OneTask,
        };
        let mut clues = Clues {
            start,
            mender: None,
            culprit: None,
        };
        let (mut step, mut could_mend) = (0, None);
        while step <= last {
            let mut entry = self.tasks.bounds[steps[step]];
            while entry < self.tasks.bounds[steps[step] + 1] {
                let (node, part) = self.task(entry);
                let task = Task { step, node, part };
                entry += 1;
                if step == last && node == watch.node {
                    clues.start = task;
                } else if self.mends(watch, node) {
                    if step < last && !matches!(part, Part::AnyTasks) {
                        clues.mender = Some(task);
                    } else {
                        could_mend = Some(task);
                    }
                } else if step < last && (self.spoils(watch, node) || self.may_provide(watch, node))
                {
                    clues.culprit = Some(task);
                }
            }
            step += 1;
        }
        if watch.starts_broken && could_mend.is_some() {
            clues.culprit = could_mend;
        }
        clues
    }

    const fn may_provide(&self, watch: &Watch, node: usize) -> bool {
        matches!(watch.needed, Some(field) if self.nodes[node].1.writes(field))
    }

    pub(super) const fn list_steps(
        &self,
        message: &mut Message,
        watch: &Watch,
        steps: &[usize],
        clues: &Clues,
    ) {
        const fn is_shown(step: usize, len: usize, clues: &Clues) -> bool {
            step < AT_EACH_END || step + AT_EACH_END >= len || clues.bear_on(step, None)
        }

        message.push(&["\nnote: this is the shortest run that breaks it"]);
        let mut step = 0;
        while step < steps.len() {
            let mut hidden = 0;
            while !is_shown(step + hidden, steps.len(), clues) {
                hidden += 1;
            }
            if hidden > 1 {
                message.push(&["\n  .. "]);
                message.push_number(hidden);
                message.push(&[" steps left out .."]);
                step += hidden;
            }
            message.push(&["\n  step "]);
            message.push_number(step + 1);
            self.list_nodes(message, watch, step, steps[step], clues);
            step += 1;
        }
    }

    const fn list_nodes(
        &self,
        message: &mut Message,
        watch: &Watch,
        step: usize,
        point: usize,
        clues: &Clues,
    ) {
        let first = self.tasks.bounds[point];
        let (mut entry, mut hidden) = (first, 0);
        while entry < self.tasks.bounds[point + 1] {
            let (node, part) = self.task(entry);
            if entry < first + NODES_SHOWN || clues.bear_on(step, Some(node)) {
                message.push(&[if entry == first { ": " } else { ", " }, self.nodes[node].0]);
                let is_culprit =
                    matches!(clues.culprit, Some(task) if task.step == step && task.node == node);
                if let (Some(field), true) = (watch.unchanged, is_culprit) {
                    message.push(&[" (may write `", self.fields[field].name, "`)"]);
                } else if step < clues.start.step
                    && matches!(part, Part::AnyTasks)
                    && self.mends(watch, node)
                {
                    message.push(&[" (its `for` has no items)"]);
                }
            } else {
                hidden += 1;
            }
            entry += 1;
        }
        if hidden > 0 {
            message.push(&[" and "]);
            message.push_number(hidden);
            message.push(&[" more"]);
        }
    }
}
