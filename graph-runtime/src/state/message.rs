//! The text of a compile error that a const raises.

#![allow(missing_docs, reason = "public only for generated code")]

const CAPACITY: usize = 16 * 1024;
const CUT: &str = "\nnote: the rest of this message is left out, because it is too long";

/// Text built in a const, where there is no `format!`. If it does not fit, its end says so.
pub struct Message {
    bytes: [u8; CAPACITY + CUT.len()],
    len: usize,
    is_cut: bool,
}

impl Message {
    pub(super) const fn of(parts: &[&str]) -> Self {
        let mut message = Self {
            bytes: [0; CAPACITY + CUT.len()],
            len: 0,
            is_cut: false,
        };
        message.push(parts);
        message
    }

    pub(super) const fn push(&mut self, mut parts: &[&str]) {
        while let ([part, rest @ ..], false) = (parts, self.is_cut) {
            self.is_cut = self.len + part.len() > CAPACITY;
            let text = if self.is_cut { CUT } else { *part };
            let free = self.bytes.split_at_mut(self.len).1;
            let room = free.split_at_mut(text.len()).0;
            room.copy_from_slice(text.as_bytes());
            self.len += text.len();
            parts = rest;
        }
    }

    pub(super) const fn push_number(&mut self, number: usize) {
        const DIGITS: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.push(&[DIGITS[number % 10]]);
    }

    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{CAPACITY, CUT, Message};

    #[test]
    fn a_message_that_does_not_fit_says_so() {
        let long = "é".repeat(CAPACITY / 2 - 2);
        let mut message = Message::of(&[&long]);
        message.push_number(1050);
        assert_eq!(message.as_str(), format!("{long}1050"));
        message.push(&["more", "", "and more"]);
        assert_eq!(message.as_str(), format!("{long}1050{CUT}"));
    }
}
