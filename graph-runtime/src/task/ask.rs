//! Questions to a person.

use serde::{Serialize, de::DeserializeOwned};

use super::{
    TaskContext,
    recorder::{Ask, Reply},
};
use crate::{EventKind, RunError, Value, value::shape::schema_of};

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
        self.put_question(None, key, question, None).await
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
        self.put_question(None, key, question, Some(schema)).await
    }

    /// Like [`ask`](Self::ask), for code that runs several times in one task, as a tool does.
    ///
    /// The question's key is `{scope}.{key}`. An answer may also name it by `key` alone, if no other
    /// open question has that key.
    pub async fn ask_within<Answer: DeserializeOwned>(
        &self,
        scope: &str,
        key: &str,
        question: impl Serialize,
    ) -> Result<Answer, RunError> {
        self.put_question(Some(scope), key, question, None).await
    }

    async fn put_question<Answer: DeserializeOwned>(
        &self,
        scope: Option<&str>,
        key: &str,
        question: impl Serialize,
        schema: Option<Value>,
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
