//! Repeats a workload, times it, checks it and reports.

use std::{
    env, fs,
    hint::black_box,
    path::PathBuf,
    time::{Duration, Instant},
};

use rustix::time::{ClockId, clock_gettime};

use crate::{Product, Result};

/// Bounds the memory held by the products that [`measure`] keeps.
const MAX_SAMPLES: usize = 25;

/// One workload at one size, and its timings so far.
pub struct Trial {
    /// The workload's name.
    pub workload: String,
    /// How many steps, tasks, runs or threads it has.
    pub size: usize,
    folder: PathBuf,
    samples: Vec<u128>,
    /// The resident size before the first sample, and its peak by the end of it.
    resident: Option<(u64, u64)>,
    figures: Vec<(&'static str, usize)>,
}

impl Trial {
    /// Awaits `work` as one sample. Setting up and reading back belong outside it.
    pub async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        self.sample(ClockId::Monotonic, work).await
    }

    /// Like [`time`](Self::time), but counts the processor time of all this process's threads.
    pub async fn time_cpu<T>(&mut self, work: impl Future<Output = T>) -> T {
        self.sample(ClockId::ProcessCPUTime, work).await
    }

    async fn sample<T>(&mut self, clock: ClockId, work: impl Future<Output = T>) -> T {
        let now = || Duration::try_from(clock_gettime(clock)).unwrap_or_default();
        let first = self.samples.is_empty();
        let before = first.then(|| memory("VmRSS:"));
        let start = now();
        let output = black_box(work.await);
        self.samples.push((now() - start).as_nanos());
        if let Some(before) = before {
            self.resident = before.zip(memory("VmHWM:"));
        }
        output
    }

    /// The path for a new database, alone in its folder.
    pub fn database(&self) -> Result<PathBuf> {
        fs::remove_dir_all(&self.folder)?;
        fs::create_dir(&self.folder)?;
        Ok(self.folder.join(format!("{}.db", self.samples.len())))
    }

    /// The path of a copy of the database that this engine's `history` workload has written.
    pub fn history(&self) -> Result<PathBuf> {
        let copy = self.database()?;
        fs::copy(env::var("BENCH_HISTORY")?, &copy)?;
        fs::File::open(&copy)?.sync_all()?;
        Ok(copy)
    }

    /// Reports a figure beside the timings.
    pub fn note(&mut self, name: &'static str, figure: usize) {
        self.figures.retain(|(earlier, _)| *earlier != name);
        self.figures.push((name, figure));
    }

    /// The error for a workload that the engine does not have.
    pub fn unknown<T>(&self) -> Result<T> {
        Err(format!("this engine has no workload `{}`", self.workload).into())
    }
}

/// An engine's `main`: repeats `run` as the command line says, on tokio's default runtime.
pub fn measure(run: impl AsyncFn(&mut Trial) -> Result<Product>) -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [workload, size, milliseconds, folder] = &arguments[..] else {
        return Err("expected WORKLOAD SIZE MILLISECONDS FOLDER".into());
    };
    let untraced = workload.strip_suffix("-traced");
    if untraced.is_some() {
        tracing_subscriber::fmt().init();
    }
    let mut trial = Trial {
        workload: untraced.unwrap_or(workload).to_owned(),
        figures: Vec::new(),
        size: size.parse()?,
        // A folder of our own, since `database` empties it.
        folder: PathBuf::from(folder).join("databases"),
        samples: Vec::with_capacity(MAX_SAMPLES),
        resident: None,
    };
    fs::create_dir(&trial.folder)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let deadline = Instant::now() + Duration::from_millis(milliseconds.parse()?);

    // Products are kept, so that every sample of every engine grows its state into fresh memory.
    // Whether freed pages are reused or go back to the system is luck, and outweighs a step.
    let mut products = Vec::with_capacity(MAX_SAMPLES);
    loop {
        let mut product = runtime.block_on(run(&mut trial))?;
        if !product.is_right(trial.size) {
            return Err(format!("`{workload}` gave a wrong result").into());
        }
        products.push(product);
        if trial.samples.len() >= MAX_SAMPLES || Instant::now() >= deadline {
            break;
        }
    }

    let samples = trial.samples;
    let (before, peak) = trial.resident.ok_or("cannot read /proc/self/status")?;
    let added = peak.saturating_sub(before);
    let figures = trial
        .figures
        .iter()
        .map(|(name, figure)| format!(", {name:?}: {figure}"));
    let figures = String::from_iter(figures);
    println!(
        r#"{{"samples_ns": {samples:?}, "peak_bytes": {peak}, "added_bytes": {added}{figures}}}"#
    );
    Ok(())
}

/// One of Linux's figures for this process, in bytes.
fn memory(field: &str) -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    let kibibytes: u64 = line.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes * 1024)
}
