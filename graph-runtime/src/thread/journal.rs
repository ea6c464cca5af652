//! A thread that is open for writing: its checkpoints, and the work of the step under way.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard},
    time::SystemTime,
};

use super::{
    address::Address,
    breakpoints::Breakpoints,
    entries::{Entries, Slot},
    record::{self, Asked, Checkpoint, Entry, Head, Hold, Subgraph, Work},
    translate::Translator,
    writer::Writer,
};
use crate::{
    ErrorKind, RunError, TaskContext, Value, ValueError,
    error::Halt,
    lock,
    machine::{Done, Machine},
    store::Key,
};

pub(crate) struct Journal {
    writer: Arc<Writer>,
    pub breakpoints: Breakpoints,
    page: Mutex<Page>,
}

/// The thread's newest checkpoint, and what has been done since.
#[derive(Default)]
pub(crate) struct Page {
    /// 0 if there is none yet.
    pub id: u64,
    /// The checkpoint that the next one follows. It is an older one when a fork is being made.
    pub parent: Option<u64>,
    pub base: u64,
    pub nonce: u64,
    pub entries: Entries,
    /// Answers given to this run, by question id. Each is stored once its asker has accepted it.
    pub offered: HashMap<String, Value>,
    /// Open questions whose task has started again, and has not yet asked them again.
    pub in_doubt: HashSet<Address>,
    /// The first answer that its asker could not read.
    pub refusal: Option<RunError>,
}

impl Journal {
    pub fn new(writer: Arc<Writer>, breakpoints: Breakpoints, page: Page) -> Arc<Self> {
        Arc::new(Self {
            writer,
            breakpoints,
            page: Mutex::new(page),
        })
    }

    pub fn page(&self) -> MutexGuard<'_, Page> {
        lock(&self.page)
    }

    pub fn nonce(&self) -> u64 {
        self.page().nonce
    }

    pub async fn flush(&self) -> Result<(), RunError> {
        self.writer.flush().await
    }

    /// Queues the thread's next checkpoint. Work `carried` over stays valid after it, as do its
    /// idempotency keys.
    pub fn checkpoint(
        &self,
        checkpoint: Checkpoint,
        carried: Option<Entries>,
    ) -> Result<u64, RunError> {
        let mut page = self.page();
        let id = page.id + 1;
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let head = Head {
            parent: page.parent,
            base: if checkpoint.snapshot.is_some() {
                id
            } else {
                page.base
            },
            time: u64::try_from(since_1970.as_millis()).unwrap_or(u64::MAX),
            nonce: if carried.is_some() {
                page.nonce
            } else {
                crate::random()
            },
            checkpoint,
        };
        let entries = carried.unwrap_or_default();
        let mut records = vec![record::encode(Key::new(id, 0), &head)?];
        for (number, entry) in entries.numbered() {
            records.push(record::encode(Key::new(id, *number), entry)?);
        }

        // Only a step uses its work up. After anything else, a fork may come back for it.
        let used_up = head.checkpoint.origin == super::Origin::Step && page.entries.were_any();
        let work = Key::new(page.id, 1)..=Key::new(page.id, Key::MAX.entry);
        self.writer.change(used_up.then_some(work), records);
        (page.id, page.parent, page.base) = (id, Some(id), head.base);
        (page.nonce, page.entries) = (head.nonce, entries);
        Ok(id)
    }

    pub fn subgraph_checkpoint(
        &self,
        address: &Address,
        subgraph: Subgraph,
    ) -> Result<(), RunError> {
        let is_snapshot = subgraph.checkpoint.snapshot.is_some();
        let used_up = if is_snapshot {
            Slot::SUBGRAPH
        } else {
            Slot::Hold
        };
        self.supersede(address, Some(used_up), Work::Subgraph(Box::new(subgraph)))
    }

    pub fn put(&self, address: &Address, work: Work) -> Result<(), RunError> {
        self.supersede(address, None, work)
    }

    /// Queues `work` in place of what lies within `address` from the slot `used_up` on.
    fn supersede(
        &self,
        address: &Address,
        used_up: Option<Slot>,
        work: Work,
    ) -> Result<(), RunError> {
        let mut page = self.page();
        let address = address.clone();
        let entry = Entry { address, work };
        let number = page.entries.number_for(&entry);
        let record = record::encode(Key::new(page.id, number), &entry)?;
        let removed = used_up.map(|from| page.entries.remove(&entry.address, from, |_| true));
        self.writer
            .change(ranges(page.id, removed.unwrap_or_default()), [record]);
        page.entries.load(number, entry);
        Ok(())
    }

    pub fn remove(&self, outer: &Address, doomed: impl Fn(&Entry) -> bool) {
        let mut page = self.page();
        let removed = page.entries.remove(outer, Slot::FIRST, doomed);
        self.writer.change(ranges(page.id, removed), []);
    }

    /// Whether the graph at `address` has already stopped at, or gone past, the breakpoints of its
    /// next step. From now on it has gone past them.
    pub fn pass(&self, address: &Address) -> Result<bool, RunError> {
        let is_void = |entry: &Entry| {
            entry.address == *address
                && matches!(entry.work, Work::Failure(_) | Work::Hold(Hold::Edited))
        };
        self.remove(address, is_void);
        let passed = self
            .page()
            .entries
            .within(address, Slot::Hold)
            .next()
            .is_some();
        if passed {
            self.put(address, Work::Hold(Hold::Passed))?;
        }
        Ok(passed)
    }

    /// What an earlier run of this task came to, if that still stands.
    pub fn earlier_result<M: Machine>(
        &self,
        task: &Address,
        node: usize,
    ) -> Option<Result<Done<M::State>, Halt>> {
        let mut page = self.page();
        if let Some(Work::Result(stored)) = page.entries.get(task, Slot::Result) {
            let stored = stored.clone();
            drop(page);
            let translator = Translator::new(M::LAYOUT, M::codecs());
            let done = translator.and_then(|translator| translator.load_result(node, &stored));
            return Some(done.map_err(Halt::Failed));
        }

        let Page {
            entries,
            offered,
            in_doubt,
            ..
        } = &mut *page;
        let asked = || entries.questions(task).map(|(address, _)| address);
        let awaits_others = asked().next().is_some()
            && !offered.is_empty()
            && asked().all(|address| !offered.contains_key(&address.to_string()));
        if awaits_others {
            return Some(Err(Halt::Paused));
        }
        in_doubt.extend(
            asked()
                .filter(|address| address.below(task) == Some(1))
                .cloned(),
        );
        None
    }

    /// Once the run has paused, closes the questions that were not asked again. A run that stops
    /// sooner leaves them open, so that the same answer can be given again.
    pub fn close_unasked(&self) {
        let unasked = std::mem::take(&mut self.page().in_doubt);
        self.remove(&Address::default(), |entry| {
            matches!(entry.work, Work::Question(_)) && unasked.contains(&entry.address)
        });
    }

    pub async fn save_result<M: Machine>(
        &self,
        task: &Address,
        node: usize,
        done: &Done<M::State>,
    ) -> Result<(), RunError> {
        if self.page().entries.get(task, Slot::Result).is_some() {
            return Ok(());
        }
        let stored = Translator::new(M::LAYOUT, M::codecs())?.store_result(node, done)?;
        self.supersede(task, Some(Slot::FIRST), Work::Result(stored))?;
        self.flush().await
    }

    pub fn forget_subgraphs(&self, task: &Address) {
        self.remove(task, |entry| {
            entry.address.below(task) > Some(1)
                || matches!(entry.work, Work::Subgraph(_) | Work::Hold(_))
        });
    }

    pub fn recall(&self, address: &Address) -> Option<Value> {
        match self.page().entries.get(address, Slot::Once)? {
            Work::Once(result) => Some(result.clone()),
            _ => None,
        }
    }

    pub async fn remember(&self, address: Address, result: Value) -> Result<(), RunError> {
        self.put(&address, Work::Once(result))?;
        self.flush().await
    }

    /// The answer, once it is stored. If there is none that `fits`, the question is queued.
    pub async fn ask(
        &self,
        task: &TaskContext,
        key: &str,
        question: &Value,
        fits: impl FnOnce(&Value) -> Result<(), ValueError>,
        answer_schema: fn() -> Value,
    ) -> Result<Option<Value>, RunError> {
        let address = task.address().key(key);
        if let Some(Work::Answer(answer)) = self.page().entries.get(&address, Slot::Question) {
            return Ok(Some(answer.clone()));
        }
        self.page().in_doubt.remove(&address);
        let id = address.to_string();
        let offered = self.page().offered.get(&id).cloned();
        match offered.map(|answer| fits(&answer).map(|()| answer)) {
            Some(Ok(answer)) => {
                self.put(&address, Work::Answer(answer.clone()))?;
                return self.flush().await.map(|()| Some(answer));
            }
            Some(Err(cause)) => {
                let message = format!("the answer to `{id}` was refused");
                let refusal = RunError::from_value(ErrorKind::WrongAnswer, message, cause);
                self.page().refusal.get_or_insert(task.raise(refusal));
            }
            None => {}
        }
        let asked = Asked {
            path: task.path().clone(),
            node: task.id().node.name().to_owned(),
            item: task.id().item,
            key: key.to_owned(),
            question: question.clone(),
            answer_schema: Some(answer_schema()),
        };
        self.put(&address, Work::Question(asked)).map(|()| None)
    }
}

fn ranges(checkpoint: u64, mut numbers: Vec<u64>) -> Vec<std::ops::RangeInclusive<Key>> {
    numbers.sort_unstable();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b);
    runs.map(|run| Key::new(checkpoint, run[0])..=Key::new(checkpoint, run[run.len() - 1]))
        .collect()
}
