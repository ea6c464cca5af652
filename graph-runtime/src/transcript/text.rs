//! A transcript as indented text.

use std::fmt::{self, Display, Formatter};

use super::{
    Ending, Transcript,
    tree::{GraphRun, Remedy, Subgraphs, Task},
};

impl<T> Display for Transcript<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_run(f, 0, &self.run)?;
        match &self.ending {
            Ending::Done => line(f, 0, "done"),
            Ending::Paused => line(f, 0, "paused"),
            Ending::Failed(error) => line(f, 0, format_args!("failed: {error}")),
        }
    }
}

/// Keeps text of several lines indented, so that it cannot pass for another entry.
fn line(f: &mut Formatter<'_>, level: usize, text: impl Display) -> fmt::Result {
    let indent = "  ".repeat(level);
    let text = text.to_string().replace('\n', &format!("\n{indent}| "));
    writeln!(f, "{indent}{text}")
}

fn write_run(f: &mut Formatter<'_>, level: usize, run: &GraphRun) -> fmt::Result {
    run.entry.iter().try_for_each(|edge| line(f, level, edge))?;
    for step in &run.steps {
        line(f, level, format_args!("step {}", step.step))?;
        for task in &step.tasks {
            write_task(f, level + 1, task)?;
        }
        step.routes
            .iter()
            .try_for_each(|edge| line(f, level + 1, edge))?;
    }
    Ok(())
}

fn write_task(f: &mut Formatter<'_>, level: usize, task: &Task) -> fmt::Result {
    match &task.argument {
        Some(argument) => line(f, level, format_args!("{}({argument})", task.task))?,
        None => line(f, level, &task.task)?,
    }
    let level = level + 1;
    for setback in &task.setbacks {
        write_subgraphs(f, level, &setback.subgraphs)?;
        let remedy = match setback.then {
            Remedy::Retry => "retried",
            Remedy::Fallback => "fell back",
        };
        line(f, level, format_args!("{remedy} after: {}", setback.error))?;
    }
    write_subgraphs(f, level, &task.subgraphs)?;
    for (key, answer) in &task.answers {
        line(f, level, format_args!("is told {key}: {answer}"))?;
    }
    for (key, question) in &task.questions {
        line(f, level, format_args!("asks {key}: {question}"))?;
    }
    task.writes
        .iter()
        .try_for_each(|write| line(f, level, write))?;
    if let Some(returned) = &task.returned {
        line(f, level, format_args!("returned {returned}"))?;
    }
    if let Some(error) = &task.error {
        line(f, level, format_args!("error: {error}"))?;
    }
    Ok(())
}

fn write_subgraphs(f: &mut Formatter<'_>, level: usize, subgraphs: &Subgraphs) -> fmt::Result {
    for (key, run) in subgraphs {
        match key.as_str() {
            "" => line(f, level, "subgraph")?,
            key => line(f, level, format_args!("call {key}"))?,
        }
        write_run(f, level + 1, run)?;
    }
    Ok(())
}
