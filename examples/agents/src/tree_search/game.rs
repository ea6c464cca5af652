//! The Game of 24: combine all the numbers, two at a time, into 24.

use serde::{Deserialize, Serialize};

/// The numbers that are left.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position(Vec<Term>);

/// A number, and the sum that made it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Term(f64, String);

impl Position {
    pub fn parse(text: &str) -> Result<Self, String> {
        let words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let terms = words.map(|word| match word.parse::<u8>() {
            Ok(number @ 1..=99) => Ok(Term(number.into(), number.to_string())),
            _ => Err(format!("{word:?} is not a whole number from 1 to 99")),
        });
        match terms.collect::<Result<Vec<_>, _>>()? {
            terms if (2..=4).contains(&terms.len()) => Ok(Self(terms)),
            _ => Err("the game takes two to four numbers".into()),
        }
    }

    pub fn numbers(&self) -> Vec<f64> {
        self.0.iter().map(|term| term.0).collect()
    }

    /// The sum that makes 24, if this position has won.
    pub fn solution(&self) -> Option<&str> {
        match &*self.0 {
            [Term(value, sum)] if is_24(*value) => Some(&sum[1..sum.len() - 1]),
            _ => None,
        }
    }

    /// The different positions that one move leads to.
    pub fn moves(&self) -> Vec<Self> {
        let mut moves = Vec::<Self>::new();
        for (i, Term(a, left)) in self.0.iter().enumerate() {
            for (j, Term(b, right)) in self.0.iter().enumerate().filter(|(j, _)| *j != i) {
                for (sign, value) in results(*a, *b) {
                    let mut terms = self.0.clone();
                    terms[i] = Term(value, format!("({left} {sign} {right})"));
                    terms.remove(j);
                    terms.sort_by(|a, b| a.0.total_cmp(&b.0));
                    let next = Self(terms);
                    if moves.iter().all(|known| known.numbers() != next.numbers()) {
                        moves.push(next);
                    }
                }
            }
        }
        moves
    }
}

/// What `a` and `b` make, in that order. No solution needs a negative number.
pub fn results(a: f64, b: f64) -> impl Iterator<Item = (char, f64)> {
    let all = [('+', a + b), ('-', a - b), ('*', a * b), ('/', a / b)];
    all.into_iter()
        .filter(|(_, value)| value.is_finite() && *value >= 0.0)
}

/// Rounding errs by far less than this, and a wrong sum of such small numbers by far more.
pub fn is_24(value: f64) -> bool {
    (value - 24.0).abs() < 1e-9
}
