use wardian_abi::split_mix;

use super::*;

#[test]
fn a_long_log_reads_back_in_any_order_of_writes() {
    for seed in 0..200 {
        let w = World::new();
        let (all, mut tx) = (w.purses(60, 0), w.store.begin());
        let (mut model, mut saved, mut at) = (vec![[Some(0), None]; 60], Vec::new(), 0);
        for step in 0..80 {
            let draw = split_mix(seed, step) as usize;
            // Mostly forward, as a walk goes. Some seeds stay on one entity, and some jump back.
            at = match draw % 50 {
                0 if seed % 2 == 0 => (draw >> 8) % 60,
                _ if seed % 7 == 0 && step > 20 => at,
                _ => 59.min(at + (draw >> 8) % 2),
            };
            let which = (draw >> 16) % 2;
            set(&mut tx, all[at], [&w.coins, &w.health][which], step as u32);
            model[at][which] = Some(step as u32);
            match (draw >> 24) % 12 {
                0..=3 => saved.push((tx.savepoint(), model.clone(), at)),
                4 if !saved.is_empty() => {
                    let savepoint;
                    (savepoint, model, at) = saved.pop().unwrap();
                    tx.roll_back(savepoint);
                }
                _ => {}
            }
            let read = all.iter().map(|it| [&w.coins, &w.health].map(|of| get(&mut tx, *it, of)));
            assert_eq!(Vec::from_iter(read), model, "seed {seed}, step {step}");
        }
        tx.commit().unwrap();
        let stored = all.iter().map(|it| [&w.coins, &w.health].map(|of| w.committed(*it, of)));
        assert_eq!(Vec::from_iter(stored), model, "seed {seed}");
    }
}

#[test]
fn many_edits_stop_at_the_first_that_would_fail() {
    let w = World::new();
    let (all, seven) = (w.purses(4, 1), 7u32.to_le_bytes());
    let wrong = [
        (all[0], Edit::Add(&seven)),
        (all[3], Edit::Remove),
        (all[3], Edit::Set(&[7])),
        (Entity(999), Edit::Set(&seven)),
    ];
    for wrong in wrong {
        let mut tx = w.store.begin();
        let good =
            [(0, Edit::Add(&seven)), (1, Edit::Set(&seven)), (1, Edit::Remove), (2, Edit::Set(&seven))];
        let edits =
            good.map(|(at, edit)| (all[at], edit)).into_iter().chain([wrong, (all[3], Edit::Add(&seven))]);
        assert_eq!(tx.edit_many(&w.health, edits), 4);
        let read = all.iter().map(|entity| get(&mut tx, *entity, &w.health));
        assert_eq!(Vec::from_iter(read), [Some(7), None, Some(7), None]);
    }
}

#[test]
fn adding_among_many_conflicts_over_the_old_value_and_setting_does_not() {
    let seven = 7u32.to_le_bytes();
    for (edit, outcome) in [(Edit::Add(&seven), conflict("test:Health")), (Edit::Set(&seven), Ok(()))] {
        let w = World::new();
        let (entity, mut tx) = (w.purses(1, 1)[0], w.store.begin());
        assert_eq!(tx.edit_many(&w.health, [(entity, edit)].into_iter()), 1);
        w.transact(|other| set(other, entity, &w.health, 5));
        assert_eq!(tx.commit(), outcome);
    }
}
