use wardian_abi::RowState;
use wardian_abi::TermOp::{Added, Changed, MaybeRead, Read, Removed, State};

use super::*;

/// A system that watches coins.
struct Watching<'a> {
    w: &'a World,
    watcher: Watcher,
}

impl<'a> Watching<'a> {
    /// It has seen all that exists so far.
    fn new(w: &'a World) -> Self {
        let watcher = w.store.watch([&w.coins]).unwrap();
        w.transact(|tx| tx.advance(&watcher).unwrap());
        Self { w, watcher }
    }

    fn query(&self, op: TermOp) -> Query {
        self.w.query(&[(op, &self.w.coins)]).watched_by(&self.watcher).unwrap()
    }

    /// The added, changed and removed entities.
    fn look(&self, tx: &mut Transaction) -> [Vec<Entity>; 3] {
        tx.advance(&self.watcher).unwrap();
        [Added, Changed, Removed].map(|op| found(tx, &self.query(op)))
    }

    fn run(&self) -> [Vec<Entity>; 3] {
        self.w.transact(|tx| self.look(tx))
    }

    fn pages_visited(&self) -> usize {
        let (snapshot, query) = (self.w.store.snapshot(), self.query(Changed));
        walk(|position| snapshot.batch(&query, position)).iter().map(Batch::pages_visited).sum()
    }
}

const NOTHING: [Vec<Entity>; 3] = [vec![], vec![], vec![]];

#[test]
fn a_new_watcher_finds_all_that_exists_added() {
    let w = World::new();
    let purses = w.purses(3, 1);
    let system = Watching { w: &w, watcher: w.store.watch([&w.coins]).unwrap() };
    assert_eq!(system.run(), [purses.clone(), purses, vec![]]);
}

#[test]
fn a_watcher_that_runs_before_the_writer_sees_the_change_once_on_the_next_tick() {
    let w = World::new();
    let (purses, system) = (w.purses(3, 1), Watching::new(&w));
    assert_eq!(system.run(), NOTHING);
    w.transact(|tx| set(tx, purses[1], &w.coins, 2));
    assert!(system.watcher.has_changes());
    assert_eq!(system.run(), [vec![], vec![purses[1]], vec![]]);
    assert!(!system.watcher.has_changes());
    assert_eq!(system.run(), NOTHING);
}

#[test]
fn writing_an_equal_value_is_no_change_and_no_page_is_visited() {
    let w = World::new();
    let (purses, system) = (w.purses(3000, 1), Watching::new(&w));
    w.transact(|tx| set(tx, purses[0], &w.coins, 1));
    w.transact(|tx| purses.iter().for_each(|purse| set(tx, *purse, &w.coins, 1)));
    w.transact(|tx| w.raise(tx, &w.coins, 0));
    w.transact(|tx| {
        w.raise(tx, &w.coins, 1);
        purses.iter().for_each(|purse| set(tx, *purse, &w.coins, 1));
    });
    assert_eq!((system.watcher.has_changes(), system.pages_visited()), (false, 0));
    assert_eq!(system.run(), NOTHING);
}

#[test]
fn a_value_that_one_commit_alters_and_the_next_restores_has_changed() {
    let w = World::new();
    let (purses, system) = (w.purses(1, 1), Watching::new(&w));
    [2, 1].into_iter().for_each(|coins| w.transact(|tx| set(tx, purses[0], &w.coins, coins)));
    assert_eq!(system.run(), [vec![], purses, vec![]]);
}

#[test]
fn only_the_pages_that_changed_are_visited() {
    let w = World::new();
    let (purses, system) = (w.purses(200_000, 1), Watching::new(&w));
    let changed = &purses[100_000..101_000];
    w.transact(|tx| changed.iter().for_each(|purse| set(tx, *purse, &w.coins, 2)));
    assert_eq!(system.pages_visited(), 2);
    assert_eq!(system.run()[1], changed);
    assert_eq!(system.pages_visited(), 0);
}

#[test]
fn a_watcher_that_runs_every_hundred_ticks_sees_each_removal_and_despawn() {
    let w = World::new();
    let purses = w.transact(|tx| spawn(tx, 100, &[(&w.coins, &[0; 4]), (&w.king, &[])]));
    let (rare, frequent) = (Watching::new(&w), Watching::new(&w));
    for (tick, purse) in purses.iter().enumerate() {
        w.transact(|tx| if tick < 50 { tx.remove(*purse, &w.coins) } else { tx.despawn(*purse) }).unwrap();
        // It takes the despawned one's slot, and must not be taken for it.
        w.transact(|tx| spawn(tx, 1, &[(&w.coins, &[0; 4]), (&w.king, &[])]));
        assert_eq!(frequent.run()[2], [*purse]);
    }
    let [added, _, removed] = rare.run();
    assert_eq!((added.len(), removed), (100, purses));
    assert_eq!(w.store.logged_despawns(), 0);
}

#[test]
fn more_despawns_than_a_batch_holds_are_each_reported_once() {
    let w = World::new();
    let (purses, system) = (w.purses(10_000, 1), Watching::new(&w));
    w.transact(|tx| purses.iter().for_each(|purse| tx.despawn(*purse).unwrap()));
    assert_eq!(system.run(), [vec![], vec![], purses]);
}

#[test]
fn what_comes_and_goes_between_two_runs_is_not_reported() {
    let w = World::new();
    let (king, system) = (w.transact(|tx| spawn(tx, 1, &[(&w.king, &[])]))[0], Watching::new(&w));
    w.transact(|tx| tx.add(king, &w.coins, &[0; 4]).and_then(|()| tx.remove(king, &w.coins))).unwrap();
    assert!(!system.watcher.has_changes());
    w.transact(|tx| tx.add(king, &w.coins, &[0; 4])).unwrap();
    w.transact(|tx| tx.remove(king, &w.coins)).unwrap();
    let passing = w.purses(1, 1)[0];
    w.transact(|tx| tx.despawn(passing)).unwrap();
    assert_eq!((system.run(), w.store.logged_despawns()), (NOTHING, 0));
}

#[test]
fn a_run_that_is_rolled_back_sees_the_same_changes_next_time() {
    let w = World::new();
    let system = Watching::new(&w);
    let purses = w.purses(2, 1);
    let first = system.look(&mut w.store.begin());
    let second = w.transact(|tx| {
        let savepoint = tx.savepoint();
        (system.look(tx), tx.roll_back(savepoint)).0
    });
    assert_eq!([first, second, system.run()], [(); 3].map(|()| [purses.clone(), purses.clone(), vec![]]));
}

#[test]
fn a_change_that_is_committed_during_a_run_is_not_lost() {
    let w = World::new();
    let (purses, system) = (w.purses(2, 1), Watching::new(&w));
    w.transact(|tx| set(tx, purses[0], &w.coins, 2));
    let mut run = w.store.begin();
    system.look(&mut run);
    w.transact(|tx| set(tx, purses[1], &w.coins, 2));
    assert_eq!(run.commit(), conflict("test:Coins"));
    assert_eq!(system.run()[1], purses);
}

#[test]
fn catching_up_gives_each_change_to_exactly_one_snapshot() {
    let w = World::new();
    let (purses, cursor) = (w.purses(3, 1), Watching::new(&w));
    let snapshots = [0, 1].map(|round| {
        w.transact(|tx| set(tx, purses[2], &w.coins, 2 + round as u32));
        w.transact(|tx| tx.despawn(purses[round])).unwrap();
        cursor.watcher.catch_up()
    });
    for (snapshot, gone) in snapshots.iter().zip(&purses) {
        assert_eq!(snapshot.read(|tx| cursor.look(tx)), [vec![], vec![purses[2]], vec![*gone]]);
    }
    assert_eq!(cursor.run(), NOTHING);
}

#[test]
fn a_watcher_does_not_hear_of_its_own_writes() {
    let w = World::new();
    let (purses, system, other) = (w.purses(2, 1), Watching::new(&w), Watching::new(&w));
    w.transact(|tx| (system.look(tx), w.raise(tx, &w.coins, 1)));
    assert_eq!((system.run(), &other.run()[1]), (NOTHING, &purses));
}

#[test]
fn one_query_gives_each_rows_state() {
    let w = World::new();
    let all = w.transact(|tx| spawn(tx, 4, &[(&w.coins, &column([1])), (&w.king, &[])]));
    let system = Watching::new(&w);
    let new = w.purses(1, 7)[0];
    w.transact(|tx| {
        tx.despawn(all[0]).unwrap();
        set(tx, all[2], &w.coins, 2);
        tx.remove(all[3], &w.coins).unwrap();
    });
    let query = w.query(&[(State, &w.coins), (MaybeRead, &w.coins)]).watched_by(&system.watcher).unwrap();
    let batch = chunks(&w.store.snapshot().batch(&query, 0).unwrap());
    assert_eq!(entities(&batch[0]), [all[1], all[2], all[3], new, all[0]]);
    let states =
        [RowState::Existed, RowState::Changed, RowState::Removed, RowState::Added, RowState::Removed];
    assert_eq!(batch[1], states.map(|state| state as u8));
    assert_eq!(batch[2], [vec![1, 1, 0, 1, 0], column([1, 2, 0, 7, 0])].concat());
}

#[test]
fn a_spawn_that_is_then_overridden_is_added_once_with_its_final_value() {
    let w = World::new();
    let system = Watching::new(&w);
    w.transact(|tx| {
        let purse = spawn(tx, 1, &[(&w.coins, &column([1]))])[0];
        set(tx, purse, &w.coins, 9);
    });
    let query = w.query(&[(Added, &w.coins), (Read, &w.coins)]).watched_by(&system.watcher).unwrap();
    assert_eq!(chunks(&w.store.snapshot().batch(&query, 0).unwrap())[1], column([9]));
}

#[test]
fn moving_an_entity_is_no_change_and_keeps_those_that_it_had() {
    let w = World::new();
    let (purses, system) = (w.purses(2, 1), Watching::new(&w));
    w.transact(|tx| set(tx, purses[1], &w.coins, 2));
    w.transact(|tx| purses.iter().try_for_each(|purse| tx.move_to(*purse, Sector(5)))).unwrap();
    assert_eq!(system.run(), [vec![], vec![purses[1]], vec![]]);
}

#[test]
fn a_watcher_in_a_dropped_ones_place_inherits_nothing() {
    let w = World::new();
    let (purses, first) = (w.purses(2, 1), Watching::new(&w));
    w.transact(|tx| tx.despawn(purses[0])).unwrap();
    drop(first);
    let second = Watching { w: &w, watcher: w.store.watch([&w.coins]).unwrap() };
    assert_eq!(second.run(), [vec![purses[1]], vec![purses[1]], vec![]]);
}

#[test]
fn a_tracking_term_needs_a_watcher_of_its_component_in_its_store() {
    let (w, other) = (World::new(), World::new());
    let query = w.query(&[(Changed, &w.coins)]);
    let foreign = other.store.watch([&other.coins]).unwrap();
    assert_invalid(w.store.begin().batch(&query, 0), "no watcher that tracks `test:Coins`");
    assert_invalid(query.watched_by(&w.store.watch([&w.health]).unwrap()), "no watcher");
    assert_invalid(query.watched_by(&foreign), "no watcher");
    assert_invalid(w.store.begin().advance(&foreign), "another store");
    assert_invalid(w.store.watch([&other.coins]), "another store");
}
