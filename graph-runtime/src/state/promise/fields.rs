//! Looks up the fields that promises name.

use super::{Message, Promises};

/// Only this many bytes of a name are compared when looking for a similar name.
const LONGEST: usize = 96;
const LISTED: usize = 12;

impl Promises<'_> {
    pub(super) const fn field(&self, name: &str) -> Option<usize> {
        let mut index = 0;
        while index < self.fields.len() {
            if is_same(self.fields[index].name.as_bytes(), name.as_bytes()) {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    /// Returns the error message for a promise that names the field `name`, if the state has none.
    pub const fn unknown_field(&self, name: &str) -> Option<Message> {
        if self.field(name).is_some() {
            return None;
        }
        let mut message = Message::of(&["unknown field `", name, "` of `", self.state, "`"]);
        let (mut index, mut nearest, mut least) = (0, None, (name.len() + 1) / 3 + 1);
        while index < self.fields.len() {
            let known = self.fields[index].name;
            let distance = distance(name.as_bytes(), known.as_bytes());
            if distance < least {
                (nearest, least) = (Some(known), distance);
            }
            index += 1;
        }
        if let Some(nearest) = nearest {
            message.push(&["\nhelp: did you mean `", nearest, "`?"]);
            return Some(message);
        }

        message.push(&["\nhelp: name a field as the struct does"]);
        let mut index = 0;
        while index < self.fields.len() && index < LISTED {
            let before = if index == 0 { ": `" } else { ", `" };
            message.push(&[before, self.fields[index].name, "`"]);
            index += 1;
        }
        if index < self.fields.len() {
            message.push(&[" and others"]);
        }
        Some(message)
    }
}

const fn is_same(mut left: &[u8], mut right: &[u8]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right)
        && *a == *b
    {
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty()
}

/// The edit distance between two names, ignoring case: how many bytes must be added, dropped,
/// changed or swapped with the next. The compiler has the same measure for node names, but its
/// version is not a `const fn`.
const fn distance(left: &[u8], right: &[u8]) -> usize {
    const fn min(a: usize, b: usize) -> usize {
        if a < b { a } else { b }
    }
    const fn same(a: u8, b: u8) -> bool {
        a.eq_ignore_ascii_case(&b)
    }

    let (rows, columns) = (min(left.len(), LONGEST), min(right.len(), LONGEST));
    let mut table = [[0; LONGEST + 1]; LONGEST + 1];
    let mut cell = 0;
    while cell < (rows + 1) * (columns + 1) {
        let (i, j) = (cell / (columns + 1), cell % (columns + 1));
        cell += 1;
        if i == 0 || j == 0 {
            table[i][j] = i + j;
            continue;
        }
        let changed = table[i - 1][j - 1] + !same(left[i - 1], right[j - 1]) as usize;
        table[i][j] = min(changed, min(table[i - 1][j], table[i][j - 1]) + 1);
        if i > 1 && j > 1 && same(left[i - 1], right[j - 2]) && same(left[i - 2], right[j - 1]) {
            table[i][j] = min(table[i][j], table[i - 2][j - 2] + 1);
        }
    }
    table[rows][columns]
}
