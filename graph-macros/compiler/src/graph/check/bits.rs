//! A set of small numbers.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bits(Vec<u64>);

impl Bits {
    /// An empty set that can hold numbers below `limit`.
    pub fn new(limit: usize) -> Self {
        Self(vec![0; limit.div_ceil(64)])
    }

    pub fn full(limit: usize) -> Self {
        Self(vec![u64::MAX; limit.div_ceil(64)])
    }

    pub fn has(&self, n: usize) -> bool {
        self.0[n / 64] >> (n % 64) & 1 == 1
    }

    /// Whether it was new.
    pub fn add(&mut self, n: usize) -> bool {
        let new = !self.has(n);
        self.0[n / 64] |= 1 << (n % 64);
        new
    }

    pub fn remove(&mut self, n: usize) {
        self.0[n / 64] &= !(1 << (n % 64));
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(ours, theirs)| *ours |= theirs);
    }

    pub fn keep_only(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(ours, theirs)| *ours &= theirs);
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(&other.0)
            .any(|(ours, theirs)| ours & theirs != 0)
    }

    pub fn is_empty(&self) -> bool {
        !self.meets(self)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let words = self.0.iter().enumerate().filter(|(_, word)| **word != 0);
        words.flat_map(|(at, &word)| {
            let without_lowest = |&left: &u64| Some(left & (left - 1)).filter(|&left| left != 0);
            std::iter::successors(Some(word), without_lowest)
                .map(move |left| at * 64 + left.trailing_zeros() as usize)
        })
    }

    /// The members as inclusive ranges.
    pub fn ranges(&self) -> Vec<(usize, usize)> {
        let mut ranges: Vec<(usize, usize)> = Vec::new();
        for (at, &word) in self.0.iter().enumerate() {
            let mut left = word;
            while left != 0 {
                let low = left.trailing_zeros();
                let high = low + (left >> low).trailing_ones();
                left &= u64::MAX.checked_shl(high).unwrap_or(0);
                let (first, last) = (at * 64 + low as usize, at * 64 + high as usize - 1);
                match ranges.last_mut() {
                    Some(range) if range.1 + 1 == first => range.1 = last,
                    _ => ranges.push((first, last)),
                }
            }
        }
        ranges
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::Bits;

    const LIMIT: usize = 200;

    fn random(rng: &mut Rng) -> (Bits, BTreeSet<usize>) {
        let mut numbers = BTreeSet::new();
        for _ in 0..rng.usize(..4) {
            numbers.extend((rng.usize(..LIMIT)..LIMIT).take(1 << rng.u8(..8)));
        }
        let mut bits = Bits::new(LIMIT);
        numbers.iter().for_each(|&n| assert!(bits.add(n)));
        (bits, numbers)
    }

    #[test]
    fn bits_agree_with_a_set_across_words() {
        let rng = &mut Rng::with_seed(0);
        for _ in 0..200 {
            let ((bits, set), (other_bits, other_set)) = (random(rng), random(rng));
            let members = Vec::from_iter(set.iter().copied());
            assert_eq!(Vec::from_iter(bits.iter()), members);
            assert_eq!(bits.is_empty(), set.is_empty());
            assert_eq!(bits.meets(&other_bits), !set.is_disjoint(&other_set));
            let runs = members.chunk_by(|a, b| a + 1 == *b);
            let ranges = runs.map(|run| (run[0], run[run.len() - 1]));
            assert_eq!(bits.ranges(), Vec::from_iter(ranges));
        }
    }
}
