//! Passes a model's reply on to a live run, under the id that it will be stored with.

use std::sync::Mutex;

use async_trait::async_trait;
use graph_runtime::TaskContext;

use crate::live::{CallPiece, Live, LiveEvent};
use crate::{AgentEvent, Listener, Message, lock};

pub(super) struct Relay<'a> {
    task: &'a TaskContext,
    live: Live,
    /// The id of the attempt under way.
    id: Mutex<String>,
}

impl<'a> Relay<'a> {
    pub fn new(events: &'a dyn Listener) -> Option<Self> {
        let task = events.__streams_to()?;
        let live = Live::of(task)?;
        let id = Mutex::new((live.new_id)());
        Some(Self { task, live, id })
    }

    fn id(&self) -> String {
        lock(&self.id).clone()
    }

    pub async fn finish(&self, reply: &mut Message) {
        reply.id = Some(self.id());
        self.task.emit(LiveEvent::Replied(reply.clone())).await;
    }

    pub async fn withdraw(&self) {
        let id = std::mem::replace(&mut *lock(&self.id), (self.live.new_id)());
        self.task.emit(LiveEvent::Withdrawn { id }).await;
    }
}

#[async_trait]
impl Listener for Relay<'_> {
    async fn hear(&self, event: AgentEvent) {
        match event {
            AgentEvent::Token { text } => {
                let id = self.id();
                self.task.emit(LiveEvent::Text { id, text }).await;
            }
            AgentEvent::Restart { .. } => self.withdraw().await,
            AgentEvent::Replied { .. } => {}
            event => self.task.emit(event).await,
        }
    }

    async fn __hear_call(&self, piece: CallPiece) {
        let id = self.id();
        self.task.emit(LiveEvent::Call { id, piece }).await;
    }
}
