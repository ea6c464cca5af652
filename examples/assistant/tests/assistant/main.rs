//! The `assistant` example, as a graph and as a program.

mod collector;
mod graph;
mod program;
mod traces;

use std::process::Output;

use tempfile::TempDir;
use tokio::process::Command;

/// A folder with a database, and the settings with which the program runs in it.
struct Shop {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Shop {
    fn new() -> Self {
        let (folder, variables) = (tempfile::tempdir().unwrap(), Vec::new());
        Self { folder, variables }
    }

    /// Passes on these variables, which a script in `.ci/checks` sets.
    fn inherit(&mut self, names: &[&'static str]) {
        let inherited = |&name| (name, std::env::var(name).expect(name));
        self.variables.extend(names.iter().map(inherited));
    }

    async fn run(&self, user: &str, thread: &str, rest: &[&str]) -> Output {
        let tests = std::env::current_exe().unwrap();
        let profile = tests.ancestors().nth(2).unwrap();
        Command::new(profile.join("examples/assistant"))
            .env_clear()
            .envs(self.variables.clone())
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir(&self.folder)
            .args(["--db", "shop.db", "--user", user, "--thread", thread])
            .args(rest)
            .output()
            .await
            .expect("the example is built by `cargo test` or `cargo build --example assistant`")
    }

    async fn say(&self, user: &str, thread: &str, rest: &[&str]) -> String {
        let output = self.run(user, thread, rest).await;
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    async fn fail(&self, rest: &[&str]) -> String {
        let output = self.run("ann", "1", rest).await;
        assert!(!output.status.success() && output.stdout.is_empty());
        String::from_utf8(output.stderr).unwrap()
    }
}
