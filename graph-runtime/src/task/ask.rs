//! Questions to a person, and sleeps, which are questions that only time answers.

use std::time::SystemTime;

use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::{
    TaskContext,
    recorder::{Ask, Deadline, Reply, Timer},
};
use crate::{
    EventKind, RunError, Value,
    value::{Repr, shape::schema_of},
};

/// What sets a question apart from a plain one.
#[derive(Default)]
struct Terms<'a> {
    scope: Option<&'a str>,
    schema: Option<Value>,
    deadline: Option<Deadline>,
}

impl TaskContext {
    /// Asks a person. The thread pauses until it is resumed with an answer that is an `Answer`; then
    /// the node runs again from its start, and this call returns the answer.
    ///
    /// An answer holds only for the `question` that was shown. If the node asks something else when
    /// it runs again, the answer is not used and a new question opens. So keep any part that varies,
    /// such as a time or a model's draft, in a [`once`](Self::once).
    ///
    /// If one task asks under the same key again, that is a new question, with the key `key#2`.
    pub async fn ask<
        Answer: DeserializeOwned, // Name it, as in `let yes: bool = ctx.ask(..).await?`.
    >(
        &self,
        key: &str,
        question: impl Serialize,
    ) -> Result<Answer, RunError> {
        self.put_question(key, question, Terms::default()).await
    }

    /// Like [`ask`](Self::ask), with the JSON Schema that the question shows as its `answer_schema`.
    ///
    /// `ask` infers a schema from `Answer`, and leaves open what it cannot tell, such as an untagged
    /// enum. This takes any schema that can be serialized, such as `schemars::schema_for!(Answer)`.
    /// The schema only describes the answer, which is accepted if it is an `Answer`.
    pub async fn ask_with_schema<Answer: DeserializeOwned>(
        &self,
        key: &str,
        question: impl Serialize,
        schema: impl Serialize,
    ) -> Result<Answer, RunError> {
        let schema = Value::of(&schema).map_err(|e| self.raise(RunError::unstorable(e)))?;
        self.put_question(
            key,
            question,
            Terms {
                schema: Some(schema),
                ..Terms::default()
            },
        )
        .await
    }

    /// Like [`ask`](Self::ask), for code that runs several times in one task, as a tool does.
    ///
    /// The question's key is `{scope}.{key}`. An answer may also name it by `key` alone, if no other
    /// open question has that key.
    #[doc(hidden)]
    pub async fn ask_within<Answer: DeserializeOwned>(
        &self,
        scope: &str,
        key: &str,
        question: impl Serialize,
    ) -> Result<Answer, RunError> {
        self.put_question(
            key,
            question,
            Terms {
                scope: Some(scope),
                ..Terms::default()
            },
        )
        .await
    }

    /// Like [`ask`](Self::ask), but a resume after the `deadline` that brings no answer gives `default`.
    ///
    /// The deadline is stored when the question opens, so it may be worked out from the present time.
    /// [`Status::due`](crate::Status::due) tells when to resume the thread.
    pub async fn ask_until<Answer: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        question: impl Serialize,
        deadline: SystemTime,
        default: Answer,
    ) -> Result<Answer, RunError> {
        let default = Value::of(&default).map_err(|e| self.raise(RunError::unstorable(e)))?;
        let deadline = Some(Deadline {
            timer: Timer::new(deadline, false),
            default,
        });
        self.put_question(
            key,
            question,
            Terms {
                deadline,
                ..Terms::default()
            },
        )
        .await
    }

    /// Pauses the thread until it is resumed after `moment`, so that it holds no task and no lease
    /// meanwhile. As after [`ask`](Self::ask), the node then runs again from its start.
    ///
    /// The moment is stored when the sleep begins, so it may be worked out from the present time. A run that
    /// has no thread simply waits.
    pub async fn sleep_until(&self, key: &str, moment: SystemTime) -> Result<(), RunError> {
        if !self
            .recorder()
            .is_some_and(|recorder| recorder.is_durable())
        {
            tokio::time::sleep(moment.duration_since(SystemTime::now()).unwrap_or_default()).await;
            return Ok(());
        }
        let deadline = Some(Deadline {
            timer: Timer::new(moment, true),
            default: Value(Repr::Null),
        });
        let slept = self.put_question(
            key,
            (),
            Terms {
                deadline,
                ..Terms::default()
            },
        );
        slept.await.map(|IgnoredAny| ())
    }

    async fn put_question<Answer: DeserializeOwned>(
        &self,
        key: &str,
        question: impl Serialize,
        Terms {
            scope,
            schema,
            deadline,
        }: Terms<'_>,
    ) -> Result<Answer, RunError> {
        let Some(recorder) = self.recorder().filter(|recorder| recorder.is_durable()) else {
            return Err(self.raise(RunError::needs_thread()));
        };
        let question = Value::of(&question).map_err(|e| self.raise(RunError::unstorable(e)))?;
        let prefix = scope.map(|scope| format!("{scope}."));
        let key = format!("{}{key}", prefix.as_deref().unwrap_or_default());
        let (site, uses) = self.progress().keys.ask(key);
        let reply = recorder.ask(Ask {
            task: self.address(),
            id: self.id,
            step: self.step,
            path: self.path(),
            site,
            uses,
            prefix,
            question: &question,
            deadline,
            check_answer: |answer| answer.parse::<Answer>().map(drop),
            answer_schema: &|| schema.clone().unwrap_or_else(schema_of::<Answer>),
        });
        let Reply { key, answer } = reply.map_err(|error| self.raise(error))?;
        let Some(value) = answer else {
            let value = question;
            self.announce(EventKind::Question { key, value }).await;
            return self.pause().await;
        };

        // The node may act on an answer only once that is stored.
        let storing = self.must_finish();
        recorder.flush().await.map_err(|error| self.raise(error))?;
        drop(storing);
        let told = EventKind::Answer {
            key: key.clone(),
            value: value.clone(),
        };
        self.announce(told).await;
        self.parse_stored(&key, &value)
    }
}
