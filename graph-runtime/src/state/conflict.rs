//! The write-conflict check. It runs as a const, since only rustc knows the nodes' types.

#![allow(missing_docs, reason = "public only for generated code")]

use super::{Field, message::Message, write_set::WriteSet};

/// The nodes of one graph that can share a step with some task.
pub struct Writers {
    pub state: &'static str,
    pub fields: &'static [Field],
    pub nodes: &'static [(&'static str, WriteSet)],
    /// Whether the graph was too large to explore exactly. If so, some nodes that are listed as
    /// rivals may never really share a step.
    pub approximate: bool,
}

impl Writers {
    /// Returns an error message if `node` overwrites a field that one of its `rivals` writes.
    /// Rivals are the nodes that can share a step with it, given as inclusive ranges of positions
    /// in `nodes`.
    ///
    /// Each conflict is reported once: on the node that may write any field, or else on the last
    /// node that overwrites.
    pub const fn clash(&self, node: usize, rivals: &[(usize, usize)]) -> Option<Message> {
        let ours = self.nodes[node].1;
        if !ours.overwrites_any() {
            return None;
        }
        let mut range = 0;
        while range < rivals.len() {
            let mut rival = rivals[range].0;
            while rival <= rivals[range].1 {
                let theirs = self.nodes[rival].1;
                let theirs_to_report =
                    theirs.is_any() || (rival > node && theirs.overwrites_of(ours).is_some());
                if let Some(field) = ours.overwrites_of(theirs)
                    && field < self.fields.len()
                    && (ours.is_any() || !theirs_to_report)
                {
                    return Some(self.explain(node, rival, self.fields[field].name));
                }
                rival += 1;
            }
            range += 1;
        }
        None
    }

    const fn explain(&self, node: usize, rival: usize, field: &str) -> Message {
        let (name, writes) = self.nodes[node];
        let mut message = Message::of(&["write conflict: `", name, "`"]);
        if node == rival {
            message.push(&[" can run several times in one step"]);
        } else {
            message.push(&[" can share a step with `", self.nodes[rival].0, "`"]);
        }
        if writes.is_any() {
            message.push(&[", and may overwrite any field, such as `", field, "`\n"]);
            message.push(&[
                "help: say what it writes by returning `Update![",
                self.state,
            ]);
            message.push(&[": some, fields]` in place of `Update<", self.state, ">`"]);
        } else {
            message.push(&[", and overwrites `", field, "`, which both may write\n"]);
            message.push(&[
                "help: write separate fields, or combine the writes to `",
                field,
            ]);
            message.push(&["` with a reducer such as `#[reduce(append)]`, without `replace`"]);
        }
        message.push(&["\nnote: `#[allow(write_conflict)]` leaves this check to the run"]);
        if self.approximate {
            message.push(&["\nnote: the graph has too many routes to try them all, "]);
            message.push(&["so this was found by a cautious approximation"]);
        }
        message
    }
}
