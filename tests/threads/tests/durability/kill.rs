//! A real process, killed at random moments.

use std::{
    collections::{HashMap, HashSet},
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    time::Duration,
};

use fastrand::Rng;
use graph_thread_tests::{
    ledger::{self, Books, Plan},
    open,
};

use crate::support::*;

/// Each round starts on a new thread, and with SQLite on a new file too.
const ROUNDS: u64 = 8;
const KILLS_PER_ROUND: usize = 25;

#[tokio::test]
async fn sqlite_loses_no_acknowledged_step() -> Result<()> {
    for round in 0..ROUNDS {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("ledger.db");
        kill_repeatedly(path.to_str().unwrap(), round).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_loses_no_acknowledged_step() -> Result<()> {
    for round in 0..ROUNDS {
        kill_repeatedly(&var("GRAPH_POSTGRES_URL"), round).await?;
    }
    Ok(())
}

async fn kill_repeatedly(place: &str, seed: u64) -> Result<()> {
    let (mut random, mut seen, id) = (Rng::with_seed(seed), Seen::default(), unique());
    let thread = async |laps| -> Result<_> {
        let graph = Books.with(Plan::new(laps, drop));
        Ok(graph.thread(&open(place).await?, &id)?.take_over())
    };
    for kill in 0..KILLS_PER_ROUND {
        let during_start = kill < 2 || random.u8(..10) == 0;
        let (lines, delay) = match during_start {
            true => (0, random.u64(..20_000)),
            false => (random.usize(1..20), random.u64(..2_000)),
        };
        seen.add(&run_and_kill(
            place,
            &id,
            lines,
            Duration::from_micros(delay),
        )?);

        // Half of the time, the next process is left to recover the database.
        if seen.acknowledged > 0 && random.bool() {
            let status = thread(0).await?.status().await?;
            assert!(status.checkpoint.step >= seen.acknowledged);
            assert_eq!(status.state, ledger::expected(status.checkpoint.step));
        }
    }

    let laps = thread(0).await?.status().await?.state.lap + 2;
    let (thread, steps) = (thread(laps).await?, laps * ledger::STEPS_PER_LAP);
    assert!(seen.acknowledged > 10, "the workers made no progress");
    assert_eq!(thread.resume().await.done(), ledger::expected(steps));
    let history = thread.history(None, usize::MAX).await?;
    assert!(history.iter().map(|info| info.step).eq((0..=steps).rev()));
    Ok(())
}

/// Sends SIGKILL `delay` after the worker's first `lines`, and gives all that it printed.
fn run_and_kill(place: &str, id: &str, lines: usize, delay: Duration) -> Result<Vec<String>> {
    let mut worker = Command::new(env!("CARGO_BIN_EXE_thread-worker"))
        .args(["ledger", place, id])
        .stdout(Stdio::piped())
        .spawn()?;
    let output = BufReader::new(worker.stdout.take().unwrap());
    let mut output = output.lines().map(Result::unwrap);
    let mut printed = Vec::from_iter(output.by_ref().take(lines));
    std::thread::sleep(delay);
    worker.kill()?;
    assert_eq!(worker.wait()?.code(), None, "the worker ended by itself");
    printed.extend(output);
    Ok(printed)
}

/// What the killed workers have told the outside world.
#[derive(Default)]
struct Seen {
    acknowledged: u64,
    keys: HashMap<String, String>,
    paid: HashSet<String>,
}

impl Seen {
    fn add(&mut self, printed: &[String]) {
        for line in printed {
            match Vec::from_iter(line.split(' '))[..] {
                ["acknowledged", step] => self.acknowledged = step.parse().unwrap(),
                ["running", step] => {
                    let is_new = step.parse::<u64>().unwrap() > self.acknowledged;
                    assert!(is_new, "the acknowledged step {step} ran again");
                }
                ["paying", bill, key] => {
                    assert!(
                        !self.paid.contains(bill),
                        "{bill} was recorded, yet ran again"
                    );
                    let first = self.keys.entry(bill.into()).or_insert(key.into());
                    assert_eq!(first, key, "{bill} changed its idempotency key");
                }
                ["paid", bill] => _ = self.paid.insert(bill.into()),
                _ => panic!("the worker printed {line:?}"),
            }
        }
    }
}
