//! genai logs a failed response as it came, and some servers repeat the key in theirs.
//!
//! A `tracing` subscriber is set aside while genai runs. A program that has none may get the events
//! through `log`, which has one switch for the whole process. That is turned off only from the
//! arrival of a failure until genai returns, so that other threads hardly ever lose a line.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard};

use log::{Level, LevelFilter};
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, dispatcher};

use crate::lock;

thread_local! {
    static MUTED: RefCell<Option<Muted>> = const { RefCell::new(None) };
}

struct Muted {
    /// The level to go back to, if it was changed.
    level: Option<LevelFilter>,
    _turn: MutexGuard<'static, ()>,
}

impl Drop for Muted {
    fn drop(&mut self) {
        self.level.into_iter().for_each(log::set_max_level);
    }
}

/// Ends the muting on the way out of a poll, even of one that panics.
struct Unmute;

impl Drop for Unmute {
    fn drop(&mut self) {
        MUTED.take();
    }
}

/// Keeps genai from `log` for the rest of this poll of [`unlogged`].
pub(super) fn mute() {
    static TURN: Mutex<()> = Mutex::new(());
    MUTED.with_borrow_mut(|muted| {
        muted.get_or_insert_with(|| {
            let _turn = lock(&TURN);
            let is_heard = log::log_enabled!(target: "genai::adapter", Level::Error);
            let level = is_heard.then(log::max_level);
            if is_heard {
                log::set_max_level(LevelFilter::Off);
            }
            Muted { level, _turn }
        });
    });
}

/// A policy that retries nothing. It is reqwest's one hook between a response and its reader, and
/// is asked about every host.
pub(super) fn on_failure() -> reqwest::retry::Builder {
    reqwest::retry::never().classify_fn(|exchange| {
        if !exchange.status().is_some_and(|status| status.is_success()) {
            mute();
        }
        exchange.success()
    })
}

/// Waits for genai's next event.
pub(super) async fn unlogged<T>(next: impl Future<Output = T>) -> T {
    let (mut next, mut failing) = (pin!(next), false);
    poll_fn(|cx| {
        // Setting any subscriber would end, for the whole process, tracing's fallback to `log`.
        let has_subscriber = !dispatcher::get_default(|current| current.is::<NoSubscriber>());
        let _aside = has_subscriber.then(|| dispatcher::set_default(&Dispatch::none()));
        let _unmute = Unmute;
        // The body of a failure may come later than its status.
        if failing {
            mute();
        }
        let poll = next.as_mut().poll(cx);
        failing = MUTED.with_borrow(Option::is_some);
        poll
    })
    .await
}
