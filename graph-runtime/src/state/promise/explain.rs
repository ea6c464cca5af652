//! Writes the error message for a broken promise, with advice on how to fix it.

use super::{
    Claim, Message, Part, Promises,
    search::Watch,
    steps::{Clues, Task},
};

impl Promises<'_> {
    pub(super) const fn broken(&self, claim: Claim<'_>, watch: &Watch, steps: &[usize]) -> Message {
        let (name, clues) = (self.nodes[watch.node].0, self.clues(watch, steps));
        let mut message = Message::of(&["broken promise: "]);
        match (claim, clues.start.part) {
            (Claim::After(earlier), _) => {
                let earlier = self.nodes[earlier].0;
                message.push(&["`", name, "` can start before `", earlier, "` has finished"]);
            }
            (Claim::Unchanged { since, field, .. }, _) => {
                message.push(&["`", field, "` can change after `", self.nodes[since].0]);
                message.push(&["` and before `", name, "` starts"]);
            }
            (Claim::AtMostOnce { .. }, Part::AnyTasks) => {
                message.push(&["`", name, "` starts once for each item of a `for`"]);
            }
            (Claim::AtMostOnce { .. }, Part::SeveralTasks) => {
                message.push(&["`", name, "` can start several times in one step"]);
            }
            (Claim::AtMostOnce { .. }, _) => message.push(&["`", name, "` can start twice"]),
            (Claim::Needs(field), _) => {
                message.push(&["`", name, "` can start before any node has provided `"]);
                message.push(&[field, "`"]);
            }
        }
        self.list_steps(&mut message, watch, steps, &clues);
        message.push(&["\nhelp: "]);
        match (claim, clues.culprit) {
            (Claim::After(earlier), _) => self.help_after(&mut message, earlier, &clues),
            (Claim::Unchanged { since, field, .. }, Some(writer)) => {
                self.help_unchanged(&mut message, since, field, writer, &clues);
            }
            (Claim::Needs(field), _) => self.help_needs(&mut message, field, watch, &clues),
            _ => help_once(&mut message, name, clues.start.part),
        }
        message
    }

    const fn help_after(&self, message: &mut Message, earlier: usize, clues: &Clues) {
        let (name, earlier) = (self.nodes[clues.start.node].0, self.nodes[earlier].0);
        match clues.culprit {
            Some(Task {
                part: Part::AnyTasks,
                ..
            }) => {
                message.push(&[
                    "a `for` may have no items, so `",
                    earlier,
                    "` may never run; ",
                ]);
                message.push(&["name a node that comes before or after the `for` instead"]);
            }
            Some(_) => help_same_step(message, earlier, name),
            None => {
                message.push(&["lead every way to `", name, "` through `", earlier, "`; "]);
                message.push(&["if they are on parallel branches, wait with a join: `["]);
                message.push(&[earlier, ", ..] -> ", name, ";`"]);
            }
        }
    }

    const fn help_unchanged(
        &self,
        message: &mut Message,
        since: usize,
        field: &str,
        writer: Task,
        clues: &Clues,
    ) {
        let (since, (name, writes)) = (self.nodes[since].0, self.nodes[writer.node]);
        if matches!(clues.mender, Some(mender) if mender.step == writer.step) {
            message.push(&[
                "`",
                since,
                "` cannot see what is written in its own step, so run `",
            ]);
            message.push(&[name, "` before it"]);
        } else {
            message.push(&["go through `", since, "` again after `", name, "`"]);
        }
        if writes.is_any() {
            message.push(&[
                ", or narrow what `",
                name,
                "` may write, which is now any field: ",
            ]);
            message.push(&[
                "return `Update![",
                self.state,
                ": some, fields]` in place of `Update<",
            ]);
            message.push(&[self.state, ">`"]);
        } else {
            message.push(&[", or do not let `", name, "` write `", field, "`"]);
        }
        if !writes.is_any() && !matches!(self.field(field), Some(field) if writes.provides(field)) {
            message.push(&["\nnote: a node may also write what its fallback does, "]);
            message.push(&["and a subgraph what its nodes do"]);
        }
    }

    const fn help_needs(&self, message: &mut Message, field: &str, watch: &Watch, clues: &Clues) {
        let name = self.nodes[watch.node].0;
        let Some(nearest) = clues.culprit else {
            message.push(&[
                "lead every way to `",
                name,
                "` through a node that returns `Update![",
            ]);
            message.push(&[self.state, ": ", field, "]`"]);
            message.push(&["\nnote: the run's input does not count"]);
            return;
        };
        let (other, writes) = self.nodes[nearest.node];
        match (self.mends(watch, nearest.node), nearest.part) {
            (true, Part::AnyTasks) => {
                message.push(&[
                    "a `for` may have no items, so `",
                    other,
                    "` may never run; let a ",
                ]);
                message.push(&[
                    "node that comes before or after the `for` name `",
                    field,
                    "` too",
                ]);
            }
            (true, _) => help_same_step(message, other, name),
            (false, _) => {
                message.push(&[
                    "`",
                    other,
                    "` may write `",
                    field,
                    "`, but only a narrow update ",
                ]);
                message.push(&[
                    "counts; let the node that writes it return `Update![",
                    self.state,
                ]);
                message.push(&[": ", field, "]`\nnote: "]);
                if writes.is_any() {
                    message.push(&["a wide `Update<", self.state, ">` proves nothing, "]);
                } else {
                    message.push(&["a node's fallback must name the field too, "]);
                }
                message.push(&["and a subgraph that shares the state provides no field"]);
            }
        }
    }

    /// The error for a claim about a graph that was too large to explore.
    pub(super) const fn unproved(&self, claim: Claim<'_>, watch: &Watch) -> Message {
        let name = self.nodes[watch.node].0;
        let mut message = Message::of(&["unproved promise: `", name, "` may start "]);
        match claim {
            Claim::AtMostOnce { fanned_out: true } => {
                let mut message = Message::of(&["broken promise: `", name]);
                message.push(&["` starts once for each item of a `for`\nhelp: "]);
                help_once(&mut message, name, Part::AnyTasks);
                return message;
            }
            Claim::AtMostOnce { .. } => {
                message.push(&["twice\nhelp: keep `", name, "` out of loops, "]);
                message.push(&["and join the parallel branches that lead to it"]);
            }
            Claim::After(earlier) => {
                let earlier = self.nodes[earlier].0;
                message.push(&[
                    "before `",
                    earlier,
                    "` has finished\nhelp: lead every way to `",
                ]);
                message.push(&[
                    name,
                    "` through `",
                    earlier,
                    "`, or through a join that waits for it",
                ]);
            }
            Claim::Needs(field) => {
                message.push(&[
                    "before any node has provided `",
                    field,
                    "`\nhelp: lead every way to `",
                ]);
                message.push(&[name, "` through a node that returns `Update![", self.state]);
                message.push(&[": ", field, "]`"]);
            }
            Claim::Unchanged {
                since,
                field,
                suspects,
            } => {
                let since = self.nodes[since].0;
                message.push(&["when `", field, "` has changed since `", since, "`"]);
                if let Some(index) = watch.unchanged
                    && let Some(writer) = self.first_writer(suspects, index)
                {
                    let writer = self.nodes[writer].0;
                    message.push(&["\nhelp: go through `", since, "` again after `", writer]);
                    message.push(&["`, or do not let `", writer, "` write `", field, "`"]);
                }
            }
        }
        message.push(&["\nnote: the graph has too many routes to try them all, and a cautious "]);
        message.push(&["approximation could not prove this; to make the check exact, move "]);
        message.push(&["some of the parallel work into subgraphs"]);
        message
    }
}

const fn help_same_step(message: &mut Message, earlier: &str, name: &str) {
    message.push(&[
        "the same step is not enough; lead to `",
        name,
        "` from `",
        earlier,
    ]);
    message.push(&[
        "`, or wait for it with a join: `[",
        earlier,
        ", ..] -> ",
        name,
        ";`",
    ]);
}

const fn help_once(message: &mut Message, name: &str, part: Part) {
    match part {
        Part::AnyTasks => message.push(&["pass `", name, "` the whole list as one argument"]),
        Part::SeveralTasks => {
            message.push(&[
                "each edge that passes `",
                name,
                "` an argument starts a task, ",
            ]);
            message.push(&["so join the branches and pass it one"]);
        }
        Part::OneTask | Part::Foreseen => {
            message.push(&[
                "if a loop leads back to `",
                name,
                "`, move it after the loop; ",
            ]);
            message.push(&["if parallel branches each reach it, join them or mark it `#[defer]`"]);
        }
    }
}
