use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// The tokens that model calls used, as their provider counted them. Sums saturate.
///
/// ```
/// use graph_agents::{Message, Usage};
///
/// let reply = Message::assistant("Hello.").with_usage(Usage::new(12, 2));
/// let usage: Usage = [&reply, &reply].into_iter().map(Message::usage).sum();
/// assert_eq!(usage.total(), 28);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read.
    pub input: u64,
    /// Tokens written, reasoning included.
    pub output: u64,
}

impl Usage {
    /// So many tokens read and written.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output }
    }

    /// Tokens read and written.
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(
            self.input.saturating_add(other.input),
            self.output.saturating_add(other.output),
        )
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}
