//! What measuring a row gives.

use crate::{Contender, Gauge, Row};

/// One side's samples, for each item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    /// The middle sample.
    pub median: f64,
    /// The distance between the quartiles, as a fraction of the median.
    pub spread: f64,
}

/// Wardian beside one peer, on one row.
#[derive(Debug)]
pub struct Comparison {
    /// The row's name.
    pub name: &'static str,
    /// The peer's name.
    pub peer: &'static str,
    /// Such as `ns/entity`.
    pub unit: String,
    /// Wardian's figure.
    pub ours: Figure,
    /// The peer's.
    pub theirs: Figure,
    /// The highest acceptable ratio.
    pub target: Option<f64>,
    /// The ratio that is aimed for.
    pub tuned: Option<f64>,
}

impl Figure {
    pub(crate) fn of(samples: &mut [f64]) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |number| samples[(samples.len() - 1) * number / 4];
        Self { median: quartile(2), spread: (quartile(3) - quartile(1)) / quartile(2) }
    }
}

impl Comparison {
    /// One for each peer, given a figure for each of [`Row::contenders`].
    pub(crate) fn all(row: &Row, figures: &[Figure]) -> Vec<Self> {
        let quantity = match row.gauge {
            Gauge::Time { .. } | Gauge::Fine | Gauge::Slow | Gauge::Tail { .. } => "ns",
            Gauge::Size | Gauge::Memory { .. } => "bytes",
        };
        let compare = |(peer, theirs): (&Contender, &Figure)| Self {
            name: row.name,
            peer: peer.name,
            unit: format!("{quantity}/{}", row.item),
            ours: figures[0],
            theirs: *theirs,
            target: peer.target,
            tuned: peer.tuned,
        };
        row.peers.iter().zip(&figures[1..]).map(compare).collect()
    }

    /// Wardian's median over the peer's: lower is better.
    pub fn ratio(&self) -> f64 {
        self.ours.median / self.theirs.median
    }

    /// Whether a target is met, if there is one.
    pub fn meets(&self, target: Option<f64>) -> Option<bool> {
        target.map(|target| self.ratio() <= target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        assert_eq!(Figure::of(&mut [5.0, 900.0, 4.0, 1.0, 3.0]), Figure { median: 4.0, spread: 0.5 });
    }
}
