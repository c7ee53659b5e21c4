//! A set of the rows of one page.

use std::ops::{BitAnd, BitOr, BitXor, Range, Sub};

use crate::entity::PAGE_SLOTS;

const WORDS: usize = PAGE_SLOTS / 64;

#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Mask(pub [u64; WORDS]);

impl Mask {
    pub const EMPTY: Self = Self([0; WORDS]);
    pub const FULL: Self = Self([u64::MAX; WORDS]);

    pub fn of_range(rows: Range<usize>) -> Self {
        let below = |end: usize, word: usize| match end.saturating_sub(word * 64) {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        };
        Self(std::array::from_fn(|word| below(rows.end, word) & !below(rows.start, word)))
    }

    pub fn of_row(row: usize) -> Self {
        let mut mask = Self::EMPTY;
        mask.set(row, true);
        mask
    }

    #[inline]
    pub fn has(&self, row: usize) -> bool {
        self.0[row / 64] >> (row % 64) & 1 == 1
    }

    pub fn set(&mut self, row: usize, on: bool) {
        let word = &mut self.0[row / 64];
        *word = *word & !(1 << (row % 64)) | u64::from(on) << (row % 64);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0[0] == 0 && *self == Self::EMPTY
    }

    /// Most pages are full, and a baseline x86-64 has no instruction that counts bits.
    #[inline]
    pub fn count(&self) -> usize {
        if *self == Self::FULL {
            PAGE_SLOTS
        } else {
            self.0.iter().map(|word| word.count_ones() as usize).sum()
        }
    }

    pub fn rows(self) -> impl Iterator<Item = usize> {
        let (mut index, mut word) = (0, self.0[0]);
        std::iter::from_fn(move || {
            while word == 0 {
                index += 1;
                word = *self.0.get(index)?;
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            Some(index * 64 + bit)
        })
    }

    /// The number of [`Mask::runs`].
    pub fn run_count(&self) -> usize {
        let mut carry = 0;
        let starts =
            self.0.iter().map(|word| word & !(word << 1 | std::mem::replace(&mut carry, word >> 63)));
        starts.map(|starts| starts.count_ones() as usize).sum()
    }

    pub fn last(&self) -> Option<usize> {
        let index = self.0.iter().rposition(|word| *word != 0)?;
        Some(index * 64 + self.0[index].ilog2() as usize)
    }

    /// The longest ranges of consecutive rows, in order.
    pub fn runs(self) -> impl Iterator<Item = Range<usize>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let start = self.find(from, 0)?;
            from = self.find(start, u64::MAX).unwrap_or(PAGE_SLOTS);
            Some(start..from)
        })
    }

    /// The first row from `from` on whose bit differs from those of `skip`.
    fn find(&self, from: usize, skip: u64) -> Option<usize> {
        let mut wanted = u64::MAX << (from % 64);
        (from / 64..WORDS).find_map(|index| {
            let bits = (self.0[index] ^ skip) & std::mem::replace(&mut wanted, u64::MAX);
            (bits != 0).then(|| index * 64 + bits.trailing_zeros() as usize)
        })
    }
}

impl PartialEq for Mask {
    /// A derived one calls `memcmp`.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (0..WORDS).fold(0, |any, word| any | self.0[word] ^ other.0[word]) == 0
    }
}

/// The places of a word's ones, lowest first.
#[inline]
pub(crate) fn bits_of(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

macro_rules! wordwise {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $word:expr;)*) => {$(
        impl $trait for Mask {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|index| {
                    let ($a, $b) = (self.0[index], other.0[index]);
                    $word
                }))
            }
        }
    )*};
}

wordwise! {
    BitAnd bitand |a, b| a & b;
    BitOr bitor |a, b| a | b;
    BitXor bitxor |a, b| a ^ b;
    Sub sub |a, b| a & !b;
}
