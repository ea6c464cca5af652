use std::fmt;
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
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input: u64,
    /// Tokens written, reasoning included.
    pub output: u64,
    /// The part of `input` that was read from the provider's prompt cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached: u64,
    /// The part of `input` that was written to the provider's prompt cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_written: u64,
    /// The part of `output` that was reasoning, if the provider counts that apart.
    #[serde(skip_serializing_if = "is_zero")]
    pub reasoning: u64,
    /// The number of replies that came without a count. Unless it is zero, the other figures are too low.
    #[serde(skip_serializing_if = "is_zero")]
    pub unreported: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    /// So many tokens read and written.
    pub fn new(input: u64, output: u64) -> Self {
        Self {
            input,
            output,
            ..Self::default()
        }
    }

    /// The usage of one reply whose provider gave no count.
    ///
    /// ```
    /// use graph_agents::Usage;
    ///
    /// let sum = Usage::new(7, 2) + Usage::unknown();
    /// assert_eq!((sum.total(), sum.unreported), (9, 1));
    /// ```
    pub fn unknown() -> Self {
        Self {
            unreported: 1,
            ..Self::default()
        }
    }

    /// Tokens read and written.
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

/// Leaves out the details that are zero, as the stored form does.
impl fmt::Debug for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Usage");
        shown
            .field("input", &self.input)
            .field("output", &self.output);
        let details = [
            ("cached", self.cached),
            ("cache_written", self.cache_written),
            ("reasoning", self.reasoning),
            ("unreported", self.unreported),
        ];
        for (name, count) in details.iter().filter(|(_, count)| *count > 0) {
            shown.field(name, count);
        }
        shown.finish()
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cached: self.cached.saturating_add(other.cached),
            cache_written: self.cache_written.saturating_add(other.cache_written),
            reasoning: self.reasoning.saturating_add(other.reasoning),
            unreported: self.unreported.saturating_add(other.unreported),
        }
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
