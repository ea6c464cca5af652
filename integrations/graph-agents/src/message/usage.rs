use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// The tokens that model calls used, as their provider counted them. Sums saturate.
///
/// ```
/// use graph_agents::{Model, Usage};
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone)]
/// struct Poem {
///     text: String,
///     #[reduce(add)]
///     spent: Usage,
/// }
///
/// async fn write(_: &Poem, ctx: &Context<Model>) -> Result<Update<Poem>> {
///     let reply = ctx.deps().chat(ctx, "Write a haiku.").await?;
///     Ok(Poem::update().text(reply.text().into()).spent(reply.usage()))
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

impl graph_runtime::Addable for Usage {
    fn checked_add(&self, other: Self) -> Option<Self> {
        Some(*self + other)
    }
}
