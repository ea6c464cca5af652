//! Collects the results of a step's tasks, so that they apply whole or not at all.

use super::{next::Ran, task::TaskOutput};
use crate::{
    ErrorKind, RunError, State, TaskId, Update, state::touched::Touched, topology::layout::Source,
};

/// A step's results so far, in declaration order and then item order.
pub(crate) struct Gather<S: State> {
    pub staged: Update<S>,
    /// The nodes whose edges are to be followed.
    pub ran: Vec<Ran>,
    written: Touched,
    /// The tasks that were the first to write some field, and all that each wrote.
    first_writers: Vec<(TaskId, Touched)>,
}

impl<S: State> Default for Gather<S> {
    fn default() -> Self {
        Self {
            staged: Default::default(),
            ran: Vec::new(),
            written: Touched::NONE,
            first_writers: Vec::new(),
        }
    }
}

impl<S: State> Gather<S> {
    /// Stages a graph's `input`, as if `START` were a task that had written it.
    pub fn of_input(state: &S, input: Update<S>) -> Result<Self, RunError> {
        let mut gather = Self::default();
        S::__stage(state, &mut gather.staged, input)?;
        gather.ran.push((Source::Start, None));
        Ok(gather)
    }

    /// Fails if a reducer refuses the task's update, or if that clashes with an earlier one.
    #[inline]
    pub fn add(&mut self, state: &S, task: TaskId, output: TaskOutput<S>) -> Result<(), RunError> {
        let writes = S::__touched(&output.update);
        if let Some(field) = self.written.clash(writes) {
            return Err(self.conflict(task, field));
        }
        if self.written.or(writes) != self.written {
            self.written = self.written.or(writes);
            self.first_writers.push((task, writes));
        }

        S::__stage(state, &mut self.staged, output.update)?;
        let node = task.node.index;
        let later_item = task.item.is_some_and(|item| item > 0);
        if !(later_item && task.node.graph().0.nodes[node].fanned_out) {
            self.ran.push((Source::Node(node), output.returned));
        }
        Ok(())
    }

    #[cold]
    fn conflict(&self, task: TaskId, field: usize) -> RunError {
        let mut writers = self.first_writers.iter();
        let earlier = writers.find(|(_, writes)| writes.writes(field));
        let earlier = earlier.map_or(task, |&(earlier, _)| earlier);
        let field = S::__FIELDS[field].name;
        let message = format!(
            "`{earlier}` and `{task}` both wrote `{field}`, and one would overwrite the other"
        );
        RunError::new(ErrorKind::WriteConflict, message).about_field(field)
    }
}

/// The results of neighbouring tasks of one node.
pub(crate) struct Outputs<S: State>(pub Vec<(TaskId, TaskOutput<S>)>);

impl<S: State> Default for Outputs<S> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<S: State> Outputs<S> {
    #[inline]
    pub fn push(&mut self, task: TaskId, output: TaskOutput<S>) {
        self.0.push((task, output));
    }

    /// Like `push`, but if a task of a `for` only adds to the same lists and maps as the previous
    /// task, its update is merged into that task's update. A wide step then uses little memory, and
    /// the merging is spread over all cores.
    #[inline]
    pub fn fold(&mut self, state: &S, task: TaskId, output: TaskOutput<S>) {
        let writes = S::__touched(&output.update);
        if let Some((_, last)) = self.0.last_mut()
            && writes.is_within(const { Touched::growth(S::__FIELDS) })
            && writes == S::__touched(&last.update)
            && task.node.graph().0.nodes[task.node.index].fanned_out
        {
            // This cannot fail, since `append` and `merge` never refuse a write.
            _ = S::__stage(state, &mut last.update, output.update);
        } else {
            self.push(task, output);
        }
    }
}
