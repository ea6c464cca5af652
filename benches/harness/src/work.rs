//! The bodies of the nodes, and what a correct run makes of them.

use std::{hint::black_box, time::Duration};

use crate::{Result, talk};

/// How often each run of `many` sleeps.
pub const NAPS: usize = 3;

/// How long the chat on each of several stored threads is.
pub const STEPS_PER_THREAD: usize = 100;

/// What a step of `loop` adds to the counter, hidden from the optimiser.
#[inline]
pub fn one() -> usize {
    black_box(1)
}

/// The 1 KiB message at `index` of a chat.
pub fn message(index: usize) -> String {
    let mut text = "x".repeat(1024);
    text.replace_range(..8, &format!("{index:08}"));
    text
}

/// The list that `fanout` spreads over tasks.
pub fn items(size: usize) -> Vec<usize> {
    (0..size).collect()
}

/// What a task of `fanout` appends.
#[inline]
pub fn double(item: usize) -> usize {
    black_box(item) * 2
}

/// A step of `many`.
pub fn nap() -> tokio::time::Sleep {
    tokio::time::sleep(Duration::from_millis(50))
}

/// Keeps a core busy, and counts the rounds done.
#[inline(never)]
pub fn crunch(rounds: usize) -> usize {
    let mut hash = 1_usize;
    for round in 0..rounds {
        hash = (hash ^ round).wrapping_mul(0x0100_0193).rotate_left(5);
    }
    black_box(hash);
    rounds
}

/// Spawns `size` runs at once, and collects what each gives.
pub async fn many<T, F>(size: usize, run: impl FnMut(usize) -> F) -> Result<Vec<T>>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let tasks: Vec<_> = (0..size).map(run).map(tokio::spawn).collect();
    let mut results = Vec::with_capacity(size);
    for task in tasks {
        results.push(task.await??);
    }
    Ok(results)
}

/// What a workload made.
pub enum Product {
    /// A counter, which should equal the size.
    Count(usize),
    /// A chat, as long as the size.
    Chat(Vec<String>),
    /// Each item doubled, in any order, since not every peer promises one.
    Doubled(Vec<usize>),
    /// How often each run slept.
    Naps(Vec<usize>),
    /// The chat of each thread.
    Chats(Vec<Vec<String>>),
    /// The texts of a conversation, which has taken this many turns more than the size.
    Talk(Vec<String>, usize),
    /// What an agent's last turn streamed, and the results of its tool calls.
    Answer(String, Vec<String>),
}

impl Product {
    pub(crate) fn is_right(&mut self, size: usize) -> bool {
        let is_chat = |chat: &[String], len| (0..len).map(message).eq(chat.iter().cloned());
        match self {
            Self::Count(count) => *count == size,
            Self::Chat(chat) => is_chat(chat, size),
            Self::Doubled(doubled) => {
                doubled.sort_unstable();
                (0..size).map(double).eq(doubled.iter().copied())
            }
            Self::Talk(texts, more) => (0..2 * (size + *more))
                .map(talk::text)
                .eq(texts.iter().cloned()),
            Self::Answer(streamed, results) => {
                *streamed == talk::TOKEN.repeat(size)
                    && *results == vec![talk::weather("Oslo"); talk::TOOL_CALLS]
            }
            Self::Naps(naps) => *naps == vec![NAPS; size],
            Self::Chats(chats) => {
                chats.len() == size && chats.iter().all(|chat| is_chat(chat, STEPS_PER_THREAD))
            }
        }
    }
}
