//! Random numbers that repeat with the world's seed.

use std::ops::Range;

use wardian_abi::split_mix;

/// Random numbers from [`Cx::rng`](crate::Cx::rng). Drawing them does not cross to the host, so a
/// query's loop can. They are for games, not for secrets.
#[derive(Clone, Debug)]
pub struct Rng {
    key: u64,
    drawn: u64,
}

impl Rng {
    pub(crate) fn new(key: u64) -> Self {
        Self { key, drawn: 0 }
    }

    /// A stream that depends on this one's seed and the entity, and not on what has been drawn. Use it
    /// where a row's numbers must not depend on the other rows, as in a system that runs per row.
    #[inline]
    pub fn for_entity(&self, entity: crate::Entity) -> Self {
        Self::new(split_mix(!self.key, entity.to_bits()))
    }

    /// Any 64 bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.drawn += 1;
        split_mix(self.key, self.drawn)
    }

    /// A whole number from 0 up to, but not including, `end`; or 0 if that is 0.
    #[inline]
    pub fn below(&mut self, end: u32) -> u32 {
        (((self.bits() >> 32) * u64::from(end)) >> 32) as u32
    }

    /// A number that is evenly spread over a range.
    #[inline]
    pub fn range(&mut self, range: Range<f32>) -> f32 {
        let unit = (self.bits() >> 40) as f32 / (1 << 24) as f32;
        range.start + unit * (range.end - range.start)
    }

    /// True with a probability between 0 and 1.
    #[inline]
    pub fn chance(&mut self, probability: f32) -> bool {
        self.range(0.0..1.0) < probability
    }
}
