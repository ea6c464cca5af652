//! A transcript as indented text.

use std::fmt::{self, Display, Formatter};

use super::{
    Source, Transcript,
    tree::{Edit, Ending, GraphRun, Subgraphs, Task},
};
use crate::step::saved::Remedy;

impl<T> Display for Transcript<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, turn) in (1..).zip(&self.turns) {
            match &turn.input {
                _ if self.source == Source::Run => {}
                None => line(
                    f,
                    0,
                    format_args!("turn {number}, whose start has been pruned"),
                )?,
                Some(input) => {
                    line(f, 0, format_args!("turn {number}"))?;
                    lines(f, 1, input)?;
                }
            }
            write_run(f, 0, &turn.run)?;
            match &turn.ending {
                Ending::Done => line(f, 0, "done"),
                Ending::Paused => line(f, 0, "paused"),
                Ending::Failed(error) => line(f, 0, format_args!("failed: {error}")),
                Ending::Stopped => line(f, 0, "stopped"),
                Ending::Running => line(f, 0, "running"),
                Ending::Abandoned => line(f, 0, "abandoned"),
                Ending::Closed => line(f, 0, "closed"),
            }?;
        }
        Ok(())
    }
}

/// Keeps text of several lines indented, so that it cannot pass for another entry.
fn line(f: &mut Formatter<'_>, level: usize, text: impl Display) -> fmt::Result {
    let indent = "  ".repeat(level);
    let text = text.to_string().replace('\n', &format!("\n{indent}| "));
    writeln!(f, "{indent}{text}")
}

fn lines(f: &mut Formatter<'_>, level: usize, texts: &[impl Display]) -> fmt::Result {
    texts.iter().try_for_each(|text| line(f, level, text))
}

fn write_run(f: &mut Formatter<'_>, level: usize, run: &GraphRun) -> fmt::Result {
    lines(f, level, &run.entry)?;
    write_edits(f, level, &run.edits)?;
    for step in &run.steps {
        line(f, level, format_args!("step {}", step.step))?;
        for task in &step.tasks {
            write_task(f, level + 1, task)?;
        }
        lines(f, level + 1, &step.writes)?;
        lines(f, level + 1, &step.routes)?;
        write_edits(f, level, &step.edits)?;
    }
    Ok(())
}

fn write_edits(f: &mut Formatter<'_>, level: usize, edits: &[Edit]) -> fmt::Result {
    for edit in edits {
        let kind = if edit.is_fork { "fork" } else { "edit" };
        match (&edit.as_node, &edit.subgraph) {
            (Some(node), _) => line(f, level, format_args!("{kind} as {node}"))?,
            (_, Some(path)) => line(f, level, format_args!("{kind} of {path}"))?,
            (None, None) => line(f, level, kind)?,
        }
        lines(f, level + 1, &edit.writes)?;
        lines(f, level + 1, &edit.routes)?;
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
            Remedy::Resume => "stopped",
        };
        line(f, level, format_args!("{remedy} after: {}", setback.error))?;
    }
    write_subgraphs(f, level, &task.subgraphs)?;
    for exchange in &task.exchanges {
        let key = &exchange.key;
        if let Some(question) = &exchange.question {
            line(f, level, format_args!("asks {key}: {question}"))?;
        }
        match &exchange.answer {
            Some(answer) => line(f, level, format_args!("is told {key}: {answer}"))?,
            None => line(f, level, format_args!("is told {key}: (not kept)"))?,
        }
    }
    for (key, answer) in &task.answers {
        line(f, level, format_args!("is told {key}: {answer}"))?;
    }
    for (key, question) in &task.questions {
        line(f, level, format_args!("asks {key}: {question}"))?;
    }
    lines(f, level, &task.writes)?;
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
