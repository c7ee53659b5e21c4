//! Times a row's sides in turns, and checks that they did the same work.

use std::time::{Duration, Instant};

use crate::{Contender, Figure, Gauge, Result, Row, Side};

pub const ROUNDS: usize = 41;
pub const MANY_ROUNDS: usize = 1001;
pub const FEW_ROUNDS: usize = 7;
/// Left out of the figures: they fault memory in and fill pools.
const WARM_UP_ROUNDS: usize = 2;

/// A figure for each of a row's contenders. It fails if any of them ends in another state.
pub fn figures(
    row: &Row,
    rounds: usize,
    sample: impl Fn(&mut dyn Side) -> Result<f64>,
) -> Result<Vec<Figure>> {
    let mut sides = row.contenders().map(Contender::set_up).collect::<Result<Vec<_>>>()?;
    let before = sides[0].state()?;

    // Taking turns spreads whatever else the machine is doing evenly over the sides.
    let mut samples = vec![Vec::new(); sides.len()];
    for round in 0..WARM_UP_ROUNDS + rounds {
        let mut turns = Vec::from_iter(sides.iter_mut().zip(&mut samples));
        // A side that repeats the other's very ticks finds the branch predictor trained, and gains some percent.
        if matches!(row.gauge, Gauge::Fine) && round % 2 == 1 {
            turns.reverse();
        }
        for (side, samples) in turns {
            samples.push(sample(side.as_mut())? / row.items as f64);
        }
    }

    let after = sides[0].state()?;
    if after == before {
        return Err("the steps changed nothing, so the sides cannot be compared".into());
    }
    for (peer, side) in row.peers.iter().zip(&mut sides[1..]) {
        check(&after, peer, &side.state()?)?;
    }

    Ok(samples.iter_mut().map(|all| Figure::of(&mut all[WARM_UP_ROUNDS..])).collect())
}

/// The nanoseconds of one step.
pub fn mean(side: &mut dyn Side, steps: usize) -> Result<f64> {
    // The side before this one has filled the caches with its own world.
    time_step(side)?;
    let total: Duration = (0..steps).map(|_| time_step(side)).sum::<Result<_>>()?;
    Ok(total.as_nanos() as f64 / steps as f64)
}

/// The 99th percentile of so many steps.
pub fn tail(side: &mut dyn Side, steps: usize) -> Result<f64> {
    let mut times = (0..steps).map(|_| time_step(side)).collect::<Result<Vec<_>>>()?;
    // This ends whatever it does in the background, which would slow the next side.
    side.state()?;
    times.sort();
    Ok(times[steps * 99 / 100].as_nanos() as f64)
}

/// Prepares one step and takes it, and gives the time of the step alone.
pub fn time_step(side: &mut dyn Side) -> Result<Duration> {
    side.prepare()?;
    let start = Instant::now();
    side.step()?;
    Ok(start.elapsed())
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
        let row = Row { name: "add", item: "sum", items: 1, gauge: Gauge::Time { steps: 1 }, ours, peers };
        figures(&row, ROUNDS, |side| mean(side, 1)).err().map(|why| why.to_string())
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
}
