//! Collects a step's results, so that they apply whole or not at all.

use super::frontier::Ran;
use crate::{
    ErrorKind, RunError, State, TaskId, Update, layout::Source, machine::Done,
    state::write_set::WriteSet,
};

/// A step's results so far, in declaration order and then item order.
pub(crate) struct Gather<S: State> {
    pub staged: Update<S>,
    /// Whose edges to follow.
    pub ran: Vec<Ran>,
}

impl<S: State> Default for Gather<S> {
    fn default() -> Self {
        Self {
            staged: Default::default(),
            ran: Vec::new(),
        }
    }
}

impl<S: State> Gather<S> {
    #[inline]
    pub fn add(&mut self, state: &S, task: TaskId, done: Done<S>) -> Result<(), RunError> {
        S::__stage(state, &mut self.staged, done.update)?;
        let node = task.node.index;
        let later_item = task.item.is_some_and(|item| item > 0);
        if !(later_item && task.node.graph().0.nodes[node].fanned_out) {
            self.ran.push((Source::Node(node), done.returned));
        }
        Ok(())
    }
}

/// Finds the first task whose update clashes with an earlier one's.
pub(crate) fn check_conflicts<'a, S: State>(
    results: impl Iterator<Item = &'a (TaskId, Done<S>)> + Clone,
) -> Result<(), (TaskId, RunError)> {
    let mut so_far = WriteSet::NONE;
    for (task, done) in results.clone() {
        let writes = S::__touched(&done.update);
        if let Some(field) = so_far.clash(writes) {
            let mut writers = results.clone();
            let earlier = writers.find(|(_, done)| S::__touched(&done.update).writes(field));
            let earlier = earlier.map_or(*task, |(earlier, _)| *earlier);
            let field = S::__FIELDS[field].name;
            let message = format!(
                "`{earlier}` and `{task}` both wrote `{field}`, and one would overwrite the other"
            );
            let error = RunError::new(ErrorKind::WriteConflict, message);
            return Err((*task, error.about_field(field)));
        }
        so_far = so_far.or(writes);
    }
    Ok(())
}
