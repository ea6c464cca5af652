//! Hands each happening to the formats that are wanted.

use super::{
    callbacks::Callbacks,
    happening::{Happening, Task, TaskNews},
    modes::Modes,
    protocol::Protocol,
};

pub(super) struct Writers {
    pub modes: Modes,
    pub callbacks: Option<Callbacks>,
    pub protocol: Option<Protocol>,
}

impl Writers {
    pub fn write(&mut self, happening: Happening<'_>) {
        if let Some(callbacks) = &self.callbacks {
            callbacks.write(&happening);
        }
        if let Some(protocol) = &mut self.protocol {
            protocol.write(&happening);
        }
        // This is last, since it writes the events that close a run's log.
        self.modes.write(&happening);
    }

    pub fn task(&mut self, task: &Task, news: TaskNews<'_>) {
        self.write(Happening::Task(task, news));
    }
}
