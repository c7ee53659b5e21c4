use super::*;

const GUEST: Account = Account(1);

fn holdings(w: &World) -> Vec<Holdings> {
    w.store.holdings(<[_]>::to_vec)
}

/// What the cells weigh, counted afresh from their rows.
fn weight(w: &World) -> usize {
    let state = w.store.shared.state.read();
    let of_table = |table: &crate::table::Table| {
        let layout = &table.schema.layout;
        let blocks =
            table.cells.iter().flatten().map(|cell| &cell.block).filter(|block| !block.present.is_empty());
        let weigh = |block: &Arc<crate::block::Block>| {
            let held = block.chunk_bytes(layout, block.present) - 4 * layout.chunks * block.present.count();
            block.size() + layout.weight_beside_columns(block.present.count(), held)
        };
        blocks.map(weigh).sum::<usize>()
    };
    state.tables.iter().filter(|table| table.watch().is_none()).map(of_table).sum()
}

fn text(len: usize) -> Vec<u8> {
    let mut row = Vec::new();
    put_chunk(&mut row, |out| out.extend([len as u8].into_iter().chain(std::iter::repeat_n(b'x', len))));
    row
}

#[test]
fn the_accounts_add_up_to_the_store_through_churn_moves_compaction_and_switches() {
    let (mut w, stream, mut living, mut snapshots) =
        (World::new(), IdStream::from_key(1), Vec::new(), Vec::new());
    w.store.assign([(stream, GUEST)]);
    for round in 0..300_u64 {
        let roll = |n: u64, end: usize| abi::split_mix(round, n) as usize % end;
        w.transact(|tx| {
            tx.act_for(if round % 2 == 0 { GUEST } else { Account::HOST });
            let count = roll(0, 300) as u32 + 1;
            let first = tx.reserve(if round % 2 == 0 { stream } else { IdStream::HOST }, count).unwrap();
            tx.spawn_in(Sector(roll(1, 3) as u64), first, count, &[(&w.name, &text(roll(2, 100)))]).unwrap();
            living.extend((0..count as usize).map(|n| first.offset(n)));
            for n in 3..200 {
                let at = roll(n, living.len());
                match n % 4 {
                    0 => tx.set(living[at], &w.name, &text(roll(n + 1, 100))).unwrap(),
                    1 if n < 20 => tx.move_to(living[at], Sector(n % 3)).unwrap(),
                    _ if living.len() > 1 => tx.despawn(living.swap_remove(at)).unwrap(),
                    _ => {}
                }
            }
            tx.sweep(None);
        });
        w.store.compact(500);
        snapshots.push(w.store.snapshot());
        snapshots.drain(..roll(4, snapshots.len() + 1));
        if round % 50 == 49 {
            let new = w.store.register_as(indexed("Name", &[("value", "string")]), w.name.index());
            let converted = w.store.snapshot().convert([&w.name, &new], (GUEST, usize::MAX), None).unwrap();
            w.store.switch(vec![converted], &[], || true).unwrap();
            w.name = new;
        }
        let all = holdings(&w);
        let of_guest = living.iter().filter(|entity| IdStream::split(**entity).0 != 0).count();
        assert_eq!((all[1].entities, all[0].entities), (of_guest, living.len() - of_guest));
        assert_eq!(all.iter().map(|held| held.bytes).sum::<usize>(), weight(&w), "in round {round}");
    }
}

#[test]
fn a_rollback_takes_back_what_was_foreseen() {
    let w = World::new();
    let (purses, mut tx) = (w.purses(100, 1), w.store.begin());
    tx.act_for(GUEST);
    let start = tx.savepoint();
    let foreseen = [(); 2].map(|()| {
        purses.iter().for_each(|purse| tx.set(*purse, &w.name, &text(50)).unwrap());
        tx.sweep(Some(Sector(4)));
        let pending = tx.pending()[&GUEST];
        tx.roll_back(start);
        assert_eq!((tx.pending()[&GUEST], tx.is_unopened(Sector(4))), (Holdings::default(), true));
        pending
    });
    assert!(foreseen[0] == foreseen[1] && foreseen[0].bytes > 5000 && foreseen[0].sectors == 1);
}

#[test]
fn a_switch_is_called_off_if_a_value_has_changed_since_it_was_converted() {
    let w = World::new();
    let (purse, new) = (w.purses(1, 1)[0], w.store.register_as(schema("Coins", &[("count", "u32")]), 0));
    let converted = w.store.snapshot().convert([&w.coins, &new], (GUEST, 0), None).unwrap();
    w.transact(|tx| tx.set(purse, &w.coins, &2_u32.to_le_bytes()).unwrap());
    assert_eq!(w.store.switch(vec![converted], &[], || true), Err(Error::Contention));
    assert_eq!((w.committed(purse, &w.coins), w.committed(purse, &new)), (Some(2), None));
}
