//! Random interleaved transactions, checked against a plain single-threaded model.
//!
//! Every transaction must answer as the model does at its snapshot, and one that commits must also
//! answer as the model does at its commit. So the history equals the serial one in order of commits.
//! A failure names its seed, and on one thread it repeats.

mod driver;
mod model;
mod op;
mod verdict;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::thread;

use driver::{Actor, Record, Rig};
use model::Model;
pub(super) use op::Dice;
use op::*;
use verdict::check;
use wardian_abi::TermOp;

use crate::Sector;
use crate::check::Check;

/// The transactions between two checks, on each thread.
const ROUND: usize = 250;

#[derive(Debug, Default)]
struct Tally {
    transactions: usize,
    operations: usize,
    commits: usize,
    conflicts: usize,
    refusals: usize,
    compacted: usize,
}

struct Simulation {
    seed: u64,
    /// The number of entities around which it hovers.
    population: usize,
    threads: usize,
    rounds: usize,
    /// Keeps a snapshot open through each round, which must not change the outcome.
    is_observed: bool,
    /// A validation that the store leaves out.
    skipped: Option<Check>,
}

const SMALL: Simulation =
    Simulation { seed: 0, population: 10, threads: 1, rounds: 4, is_observed: false, skipped: None };

impl Simulation {
    /// Returns the hash of the final state.
    fn run(&self, tally: &mut Tally) -> u128 {
        self.try_run(tally).unwrap_or_else(|why| panic!("seed {}, {why}", self.seed))
    }

    fn try_run(&self, tally: &mut Tally) -> Result<u128, String> {
        let (rig, mut model) = (Rig::new(), Model::default());
        rig.store.shared.state.write().skipped = self.skipped;
        for round in 0..self.rounds {
            let mut records = vec![self.populate(&rig)];
            let _observer = self.is_observed.then(|| rig.store.snapshot());
            let dice = |thread: usize| Dice(self.seed << 40 | (round << 8 | thread) as u64);
            let menu = dice(self.threads).menu();
            let play = |thread: usize| self.play(&rig, &menu, &mut dice(thread));
            thread::scope(|scope| {
                let others: Vec<_> =
                    (1..self.threads).map(|thread| scope.spawn(move || play(thread))).collect();
                records.extend(play(0));
                records.extend(others.into_iter().flat_map(|other| other.join().unwrap()));
            });
            records.push(audit(&rig));
            model = check(model, &records, tally)?;
        }
        assert_eq!(rig.store.old_versions(), 0, "seed {}", self.seed);
        tally.compacted += rig.compacted.load(Ordering::Relaxed);
        Ok(super::hash(&rig.store))
    }

    fn populate(&self, rig: &Rig) -> Record {
        let (mut actor, count) =
            (rig.begin(), self.population.saturating_sub(rig.store.entity_count()) as u32);
        let components = vec![(INDEXED, [1, 0]), (PLAIN, [2, 0])];
        actor.perform(Op::Spawn { from_host: true, count, sector: Sector(0), components });
        actor.commit()
    }

    /// Keeps up to three transactions open, and takes a step in one at a time.
    fn play(&self, rig: &Rig, menu: &[usize], dice: &mut Dice) -> Vec<Record> {
        let (mut records, mut actors): (_, [Option<(Actor, usize)>; 3]) = (Vec::new(), [None, None, None]);
        while records.len() < ROUND {
            // The last is slow, so that many commits pass it by.
            let place = &mut actors[if dice.one_in(12) { 2 } else { dice.below(2) }];
            let Some((mut actor, steps)) = place.take() else {
                let most = if dice.one_in(4) { 16 } else { 4 };
                *place = Some((rig.begin(), 1 + dice.below(most)));
                continue;
            };
            if steps > 0 {
                actor.step(dice, menu, self.population);
                *place = Some((actor, steps - 1));
                continue;
            }
            records.push(if dice.one_in(20) { actor.abandon() } else { actor.commit() });
            rig.refresh_ids(dice);
            if dice.one_in(30) {
                rig.compact(dice);
            }
            if self.threads > 1 && dice.one_in(8) {
                thread::yield_now();
            }
        }
        records.extend(actors.into_iter().flatten().map(|(actor, _)| actor.commit()));
        records
    }
}

/// Reads everything, so that a difference cannot lie unnoticed.
fn audit(rig: &Rig) -> Record {
    let mut actor = rig.begin();
    let terms = || (0..COMPONENTS).flat_map(|id| [(TermOp::MaybeRead, id), (TermOp::Enabled, id)]).collect();
    for sector in 0..3 {
        actor.perform(Op::Query(Search { terms: terms(), sectors: Some(vec![Sector(sector)]), watcher: 0 }));
    }
    for (watcher, watched) in WATCHED.iter().enumerate() {
        for id in *watched {
            let terms = vec![(TermOp::State, *id), (TermOp::EvenDisabled, *id)];
            actor.perform(Op::Query(Search { terms, sectors: None, watcher }));
        }
    }
    actor.commit()
}

#[test]
fn interleaved_transactions_equal_a_serial_history() {
    let mut tally = Tally::default();
    for seed in 0..24 {
        Simulation { seed, population: 4 + seed as usize, ..SMALL }.run(&mut tally);
    }
    assert!(tally.commits > 5000 && tally.conflicts > 1000, "{tally:?}");
    assert!(tally.refusals > 100 && tally.compacted > 100, "{tally:?}");
}

#[test]
fn leaving_out_any_one_validation_is_caught() {
    use Check::*;
    // Each search starts at a seed that is known to catch it, which only saves time.
    let of_points = [(Existence, 0), (Value, 0), (Row, 0), (Listing, 4), (Token, 1), (Streams, 1)];
    let of_searches = [(Range, 14), (Owner, 9), (Matches, 0), (Masks, 21), (Columns, 0), (OwnRows, 21)];
    for (check, first) in of_points.into_iter().chain(of_searches).chain([(Advance, 52), (Despawns, 9)]) {
        let mut tally = Tally::default();
        let is_caught = |seed: &u64| {
            let simulation =
                Simulation { seed: *seed, population: 4, rounds: 1, skipped: Some(check), ..SMALL };
            // Without validation the store may trip over itself, but only the model's verdict counts.
            let verdict = catch_unwind(AssertUnwindSafe(|| simulation.try_run(&mut tally)));
            verdict.is_ok_and(|verdict| verdict.is_err())
        };
        let seed = (first..2000).find(is_caught).unwrap_or_else(|| panic!("nothing misses {check:?}"));
        Simulation { seed, population: 4, rounds: 1, ..SMALL }.run(&mut tally);
        println!("{check:?}: caught by seed {seed}");
    }
}

#[test]
fn transactions_over_full_pages_equal_a_serial_history() {
    Simulation { population: 1100, rounds: 1, ..SMALL }.run(&mut Tally::default());
}

#[test]
fn transactions_on_real_threads_equal_a_serial_history() {
    Simulation { threads: 4, ..SMALL }.run(&mut Tally::default());
}

#[test]
fn an_open_snapshot_changes_no_outcome() {
    let hashes =
        [false, true].map(|is_observed| Simulation { is_observed, ..SMALL }.run(&mut Tally::default()));
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
#[ignore = "takes minutes; run with --release"]
fn a_million_transactions_equal_a_serial_history_on_one_thread_and_on_four() {
    for threads in [1, 4] {
        let (mut tally, mut seed) = (Tally::default(), 1000);
        while tally.transactions < 1_000_000 {
            seed += 1;
            let population = if seed % 100 == 0 { 1100 } else { 4 + seed as usize % 24 };
            let rounds = if population > 1000 { 1 } else { 20 / threads };
            Simulation { seed, population, threads, rounds, is_observed: seed % 3 == 0, ..SMALL }
                .run(&mut tally);
        }
        println!("{threads} threads: {tally:?}");
    }
}
