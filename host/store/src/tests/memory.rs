use super::simulation::Dice;
use super::*;
use crate::table::Table;

/// The bytes that a table has asked the allocator for, apart from postcard values and indexes.
fn table_bytes(table: &Table) -> usize {
    let cells = table.cells.iter().flatten().map(|cell| size_of_val(&**cell) + 16 + cell.block.size());
    8 * table.cells.capacity() + table.cells.len().div_ceil(4) + cells.sum::<usize>()
}

/// The bytes of all that could grow with churn.
fn store_bytes(w: &World) -> usize {
    let state = w.store.shared.state.read();
    let tables: usize = state.tables.iter().map(table_bytes).sum();
    let entries: usize = state.tables.iter().flat_map(|table| &table.indexes).map(|index| index.len()).sum();
    let records = entries + state.despawns.len() + state.old_versions() + state.pages.with_room.len();
    tables + state.directory.size() + size_of_val(state.pages.all.as_slice()) + 64 * records
}

fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? << 10)
}

#[test]
fn tracking_takes_at_most_three_bits_an_entity_and_none_once_all_is_seen() {
    const ENTITIES: usize = 129 * 1024;
    let w = World::new();
    let marks_bytes = || -> usize {
        let state = w.store.shared.state.read();
        state.tables.iter().filter(|table| table.watch().is_some()).map(table_bytes).sum()
    };
    let bits = || 8.0 * marks_bytes() as f64 / ENTITIES as f64;
    w.purses(ENTITIES as u32, 1);
    assert_eq!(marks_bytes(), 0);

    let watcher = w.store.watch([&w.coins]).unwrap();
    let all_added = bits();
    w.transact(|tx| tx.advance(&watcher)).unwrap();
    w.transact(|tx| w.raise(tx, &w.coins, 1));
    let all_changed = bits();
    w.transact(|tx| tx.advance(&watcher)).unwrap();
    w.purses(1, 1);
    w.transact(|tx| tx.advance(&watcher)).unwrap();
    println!("bits an entity: {all_added:.2} added, {all_changed:.2} changed, {:.2} seen", bits());
    assert!(all_added <= 3.0 && all_changed <= 2.0 && bits() <= 0.2);
    drop(watcher);
    assert_eq!(marks_bytes(), 0);
}

#[test]
fn a_watcher_that_never_runs_keeps_only_the_despawns_of_what_it_knew() {
    let w = World::new();
    let (mut purses, watcher) = (w.purses(100, 1), w.store.watch([&w.coins]).unwrap());
    w.transact(|tx| tx.advance(&watcher)).unwrap();
    for _ in 0..50 {
        w.transact(|tx| purses.iter().try_for_each(|purse| tx.despawn(*purse))).unwrap();
        purses = w.purses(100, 1);
    }
    assert_eq!(w.store.logged_despawns(), 100);
}

/// Replaces a tenth of the entities, at random, on each tick.
struct Churn {
    w: World,
    keyed: Binding,
    watcher: Watcher,
    alive: Vec<Entity>,
    /// The last id of each of two streams. They only rise, so none repeats.
    newest: [Entity; 2],
    dice: Dice,
}

impl Churn {
    fn new(alive: u32) -> Self {
        let w = World::new();
        let keyed = w.store.register(indexed("Keyed", &[("key", "u32")]));
        let (watcher, alive) = (w.store.watch([&w.coins]).unwrap(), w.purses(alive, 0));
        Self { newest: [alive[alive.len() - 1], Entity(0)], w, keyed, watcher, alive, dice: Dice(1) }
    }

    fn tick(&mut self, tick: usize) {
        let Self { w, alive, dice, .. } = self;
        let (mut tx, count) = (w.store.begin(), alive.len() / 10);
        let gone: Vec<_> = (0..count).map(|_| alive.swap_remove(dice.below(alive.len()))).collect();
        gone.iter().for_each(|entity| tx.despawn(*entity).unwrap());

        let first = tx.reserve([IdStream::HOST, IdStream::from_key(1)][tick % 2], count as u32).unwrap();
        assert!(first > std::mem::replace(&mut self.newest[tick % 2], first.offset(count - 1)));
        let (key, name) = (column([tick as u32]), text("someone"));
        let components = [(&w.coins, &[0; 4][..]), (&self.keyed, &key), (&w.name, &name)];
        tx.spawn_in(Sector(tick as u64 % 5), first, count as u32, &components[..1 + tick % 3]).unwrap();
        alive.extend((0..count).map(|index| first.offset(index)));
        tx.commit().unwrap();

        w.transact(|tx| {
            assert!(gone.iter().all(|entity| !tx.exists(*entity)));
            w.raise(tx, &w.coins, 1);
            tx.advance(&self.watcher).unwrap();
        });
        w.store.compact(4096);
        assert_eq!(w.store.entity_count(), alive.len());
    }
}

/// Returns the most that `measure` gave in each fifth of the run.
fn soak(alive: u32, spawns: usize, measure: impl Fn(&World) -> usize) -> [usize; 5] {
    let (mut churn, ticks) = (Churn::new(alive), spawns / (alive as usize / 10));
    let mut peaks = [0; 5];
    for tick in 0..ticks {
        // A reader spans every fourth tick, so that old versions are made as well.
        let _reader = (tick % 4 == 0).then(|| churn.w.store.snapshot());
        churn.tick(tick);
        peaks[tick * 5 / ticks] = measure(&churn.w).max(peaks[tick * 5 / ticks]);
    }
    assert_eq!(churn.w.store.old_versions(), 0);
    peaks
}

fn assert_flat(peaks: [usize; 5]) {
    assert!(peaks[2..].iter().all(|peak| *peak <= peaks[1] + peaks[1] / 10), "{peaks:?}");
}

#[test]
fn churn_holds_memory_flat_and_never_repeats_an_id() {
    assert_flat(soak(10_000, 150_000, store_bytes));
}

#[test]
#[ignore = "takes a minute; run alone with --release"]
fn memory_stays_flat_over_fifty_million_entities() {
    let peaks = soak(100_000, 50_000_000, |w| resident_bytes().unwrap_or_else(|| store_bytes(w)));
    println!("most resident bytes in each fifth: {peaks:?}");
    assert_flat(peaks);
}

#[test]
fn a_snapshot_that_is_held_through_a_thousand_ticks_of_churn_keeps_one_copy_at_most() {
    let [mut held, mut free] = [(); 2].map(|()| Churn::new(300));
    (0..50).for_each(|tick| [&mut held, &mut free].into_iter().for_each(|churn| churn.tick(tick)));
    let (snapshot, index) = (held.w.store.snapshot(), held.keyed.index_on(0).unwrap());
    let coins = held.w.query(&[(TermOp::Read, &held.w.coins)]);
    let read =
        || snapshot.read(|tx| (chunks(&tx.batch(&coins, 0).unwrap()), tx.find_range(&index, ..).unwrap()));
    let (first, mut kept) = (read(), Vec::new());
    for tick in 50..1050 {
        [&mut held, &mut free].into_iter().for_each(|churn| churn.tick(tick));
        if tick % 200 == 49 {
            assert!(read() == first);
            kept.push(held.w.store.old_versions() + held.w.store.logged_despawns());
        }
    }
    println!("old versions and despawns kept: {kept:?}");
    assert!(kept.iter().all(|now| *now <= kept[0] + kept[0] / 10), "{kept:?}");
    drop(snapshot);
    assert_eq!(held.w.store.old_versions(), 0);
    assert!(store_bytes(&held.w) <= store_bytes(&free.w) * 11 / 10);
}
