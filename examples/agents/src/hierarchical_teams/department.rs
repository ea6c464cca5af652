//! The second level.

use graph_agents::Model;
use graph_runtime::prelude::*;

use super::{
    Answer,
    squad::{Batch, Squad},
};

const TICKETS_PER_SQUAD: usize = 3;

#[derive(State, Clone, Debug, Default)]
pub struct Queue {
    pub tickets: Vec<String>,
    #[reduce(append)]
    pub answers: Vec<Answer>,
}

impl Queue {
    pub fn of(tickets: &[String]) -> Self {
        let (tickets, answers) = (tickets.to_vec(), Vec::new());
        Self { tickets, answers }
    }
}

graph! {
    /// Opens a squad for every few tickets.
    pub Department<Queue, Model> {
        nodes { manager, #[concurrency(4)] squad = Squad.map(hand_down, hand_up) }

        START -> manager;
        manager(batches) -> for batch in batches => squad(batch);
        squad -> END;
    }
}

async fn manager(queue: &Queue) -> Result<((), Vec<Vec<String>>)> {
    let batches = queue.tickets.chunks(TICKETS_PER_SQUAD);
    Ok(((), batches.map(<[_]>::to_vec).collect()))
}

fn hand_down(_: &Queue, tickets: Vec<String>) -> Batch {
    Batch {
        tickets,
        ..Batch::default()
    }
}

fn hand_up(batch: Batch) -> Update![Queue: answers] {
    Queue::update().answers(batch.answers)
}
