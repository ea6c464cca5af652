//! Builds generated source in a crate of its own, as a user would.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;

/// A crate that can use `graph_runtime`, `graph_tests` and `tokio`.
#[derive(Debug)]
pub struct Scratch {
    folder: PathBuf,
    target: PathBuf,
}

/// One error from the compiler.
#[derive(Debug)]
pub struct CompileError {
    /// Its line in `main.rs`, from 1.
    pub line: usize,
    /// Its words, without the source that it quotes.
    pub message: String,
}

impl Scratch {
    /// Writes a crate whose `main.rs` is `code`. `temporary` is the test's `CARGO_TARGET_TMPDIR`.
    pub fn new(temporary: &str, name: &str, code: &str) -> Self {
        let here = Path::new(env!("CARGO_MANIFEST_DIR"));
        let scratch = Path::new(temporary).join("scratch");
        let (folder, runtime) = (scratch.join(name), here.join("../../graph-runtime"));
        let manifest = format!(
            "[workspace]\n[package]\nname = {name:?}\nedition = \"2024\"\n[profile.dev]\ndebug = false\nincremental = false\n\
             [dependencies]\ngraph-runtime.path = {runtime:?}\ngraph-tests.path = {here:?}\ntokio = \"1\"\n"
        );
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("src/main.rs"), code).unwrap();
        fs::copy(here.join("../../Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        let target = scratch.join("target");
        Self { folder, target }
    }

    /// The errors of `cargo check`.
    pub fn check(&self) -> Vec<CompileError> {
        let output = self.cargo(&["check", "--message-format=json"]);
        let mut errors = Vec::new();
        for line in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
            let message = &line.unwrap()["message"];
            if message["level"] == "error" {
                let text = message["rendered"].as_str().unwrap();
                let (_, place) = text.split_once("--> src/main.rs:").expect(text);
                errors.push(CompileError {
                    line: place.split(':').next().unwrap().parse().unwrap(),
                    message: message["message"].as_str().unwrap().to_owned(),
                });
            }
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.success(), errors.is_empty(), "{stderr}");
        errors
    }

    /// What the program prints. It must succeed.
    pub fn run(&self) -> String {
        let output = self.cargo(&["run"]);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{stderr}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn cargo(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO"));
        command
            .args(arguments)
            .arg("--offline")
            .current_dir(&self.folder);
        command
            .env("CARGO_TARGET_DIR", &self.target)
            .output()
            .unwrap()
    }
}
