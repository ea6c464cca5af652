//! The typed values that a caller gives to one run, such as the user who is signed in.

use std::{
    any::{Any, type_name},
    sync::Arc,
};

use super::{Context, TaskContext};
use crate::{ErrorKind, RunError};

/// A list from the newest value to the oldest. An empty one takes only a word.
#[derive(Clone, Default)]
pub(crate) struct Values(Option<Arc<(Box<dyn Any + Send + Sync>, Values)>>);

impl Values {
    pub fn add(&mut self, value: impl Any + Send + Sync) {
        self.0 = Some(Arc::new((Box::new(value), Self(self.0.take()))));
    }

    pub fn get<T: Any>(&self) -> Option<&T> {
        let mut entries = std::iter::successors(self.0.as_deref(), |(_, older)| older.0.as_deref());
        entries.find_map(|(value, _)| value.downcast_ref())
    }
}

/// The function that [`Run::amend`](crate::Run::amend) was given. It travels with the run's values.
pub(crate) struct Amend(pub Box<Amender>);

type Amender = dyn Fn(&TaskContext, &mut dyn Any) + Send + Sync;

impl TaskContext {
    /// The value of type `T` that the caller gave to this run with [`Run::context`](crate::Run::context).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::MissingContext`], if the run was given no `T`.
    pub fn context<T: Any>(&self) -> Result<&T, RunError> {
        self.scope.run.values.get().ok_or_else(|| {
            let message = format!(
                "the run was given no `{}`; add `.context(..)` to the call that starts or resumes it",
                type_name::<T>()
            );
            self.raise(RunError::new(ErrorKind::MissingContext, message))
        })
    }
}

impl<Deps> Context<Deps> {
    /// Adds a value for [`context`](TaskContext::context) to find, for testing a node alone.
    #[must_use]
    pub fn with_context(mut self, value: impl Any + Send + Sync) -> Self {
        // A node only borrows its context, so this one is from `new` and does not share its scope.
        if let Some(scope) = Arc::get_mut(&mut self.task.scope) {
            scope.run.values.add(value);
        }
        self
    }
}
