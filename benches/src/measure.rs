//! Times a row's sides in turns, and checks that they did the same work.

use std::time::Instant;

use crate::{Contender, Result, Row, Side};

const ROUNDS: usize = 41;
/// Left out of the figures: they fault memory in and fill pools.
const WARM_UP_ROUNDS: usize = 2;

/// One side's samples, in nanoseconds for each item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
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
    /// What the times are for.
    pub item: &'static str,
    /// Wardian's time.
    pub ours: Timing,
    /// The peer's.
    pub theirs: Timing,
    /// The highest acceptable ratio.
    pub target: Option<f64>,
}

impl Comparison {
    /// Wardian's median over the peer's: lower is better.
    pub fn ratio(&self) -> f64 {
        self.ours.median / self.theirs.median
    }

    /// Whether the target is met, if there is one.
    pub fn is_met(&self) -> Option<bool> {
        self.target.map(|target| self.ratio() <= target)
    }
}

impl Timing {
    fn of(samples: &mut [f64]) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |number| samples[(samples.len() - 1) * number / 4];
        Self { median: quartile(2), spread: (quartile(3) - quartile(1)) / quartile(2) }
    }
}

/// Compares Wardian with each of a row's peers. It fails if any of them ends in another state.
pub fn measure(row: &Row) -> Result<Vec<Comparison>> {
    let mut sides = row.contenders().map(Contender::set_up).collect::<Result<Vec<_>>>()?;
    let before = sides[0].state()?;

    // Taking turns spreads whatever else the machine is doing evenly over the sides.
    let mut samples = vec![Vec::new(); sides.len()];
    for _ in 0..WARM_UP_ROUNDS + ROUNDS {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            samples.push(sample(row, side.as_mut())?);
        }
    }

    let after = sides[0].state()?;
    if after == before {
        return Err("the steps changed nothing, so the sides cannot be compared".into());
    }
    for (peer, side) in row.peers.iter().zip(&mut sides[1..]) {
        check(&after, peer, &side.state()?)?;
    }

    let timings: Vec<_> = samples.iter_mut().map(|all| Timing::of(&mut all[WARM_UP_ROUNDS..])).collect();
    let compare = |(peer, theirs): (&Contender, &Timing)| Comparison {
        name: row.name,
        peer: peer.name,
        item: row.item,
        ours: timings[0],
        theirs: *theirs,
        target: peer.target,
    };
    Ok(row.peers.iter().zip(&timings[1..]).map(compare).collect())
}

fn sample(row: &Row, side: &mut dyn Side) -> Result<f64> {
    // The side before this one has filled the caches with its own world.
    side.step()?;
    let start = Instant::now();
    (0..row.steps).try_for_each(|_| side.step())?;
    Ok(start.elapsed().as_nanos() as f64 / (row.steps * row.items) as f64)
}

fn check(ours: &[f64], peer: &Contender, theirs: &[f64]) -> Result {
    let name = peer.name;
    if ours.len() != theirs.len() {
        return Err(format!("Wardian has {} values, and `{name}` has {}", ours.len(), theirs.len()).into());
    }
    let agree = |ours: f64, theirs: f64| (ours - theirs).abs() <= peer.tolerance * ours.abs().max(1.0);
    match ours.iter().zip(theirs).position(|(ours, theirs)| !agree(*ours, *theirs)) {
        Some(at) => {
            Err(format!("value {at} is {} in Wardian, and {} in `{name}`", ours[at], theirs[at]).into())
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Adder {
        total: f64,
        stride: f64,
    }

    impl Side for Adder {
        fn step(&mut self) -> Result {
            self.total += self.stride;
            Ok(())
        }

        fn state(&mut self) -> Result<Vec<f64>> {
            Ok(vec![self.total])
        }
    }

    fn failure(ours: f64, theirs: f64, tolerance: f64) -> Option<String> {
        let adder = |name, stride| Contender::new(name, move || Ok(Adder { total: 0.0, stride }));
        let (ours, peers) = (adder("wardian", ours), vec![adder("peer", theirs).tolerance(tolerance)]);
        let row = Row { name: "add", item: "sum", items: 1, steps: 1, ours, peers };
        measure(&row).err().map(|why| why.to_string())
    }

    #[test]
    fn sides_must_end_in_the_same_state() {
        assert_eq!(failure(1.0, 1.0, 0.0), None);
        assert_eq!(failure(1.0, 1.001, 0.01), None);
        assert_eq!(failure(1.0, 2.0, 0.01).unwrap(), "value 0 is 86 in Wardian, and 172 in `peer`");
        assert_eq!(failure(1.0, f64::NAN, 0.01).unwrap(), "value 0 is 86 in Wardian, and NaN in `peer`");
    }

    #[test]
    fn sides_that_do_nothing_are_refused() {
        assert!(failure(0.0, 0.0, 0.0).unwrap().contains("changed nothing"));
    }

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        assert_eq!(Timing::of(&mut [5.0, 900.0, 4.0, 1.0, 3.0]), Timing { median: 4.0, spread: 0.5 });
    }
}
