use std::ops::Range;

use proptest::prelude::*;

use super::*;

fn encoded(value: &impl serde::Serialize) -> Vec<u8> {
    chunk(value).split_off(4)
}

/// Checks a field's ranges against a vector's, on an entity and on the resource.
fn check<T: Clone + serde::Serialize>(ty: &str, list: &[T], range: Range<usize>, items: &[T]) {
    let w = World::new();
    let log = w.store.register(schema("Log", &[("title", "string"), ("count", "u32"), ("list", ty)]));
    let row = |list: &[T]| [column([7]), text("kept"), chunk(&list)].concat();
    let mut tx = w.store.begin();
    let entity = spawn(&mut tx, 1, &[(&log, &row(list))])[0];
    tx.set_resource(&log, &row(list)).unwrap();
    tx.commit().unwrap();

    let (mut tx, mut read, mut spliced) = (w.store.begin(), Vec::new(), list.to_vec());
    let fits = list.get(range.clone()).is_some();
    for target in [entity, Entity::WORLD] {
        assert_eq!(tx.read_range(target, &log, 2, range.clone(), &mut read), Ok(list.len()));
        assert_eq!(read, encoded(&Vec::from_iter(list.iter().take(range.end).skip(range.start))));
        assert_eq!(tx.write_range(target, &log, 2, range.clone(), &encoded(&items)).is_ok(), fits);
    }
    if fits {
        spliced.splice(range, items.iter().cloned());
    }
    tx.resource(&log, &mut read).unwrap();
    assert_eq!([row_of(&mut tx, entity, &log), read], [row(&spliced), row(&spliced)]);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn reads_are_clamped_and_writes_splice_or_change_nothing(
        list in prop::collection::vec(any::<u32>(), 0..200),
        items in prop::collection::vec(any::<u32>(), 0..5),
        start in prop_oneof![8 => 0..60usize, 1 => Just(usize::MAX)],
        end in prop_oneof![8 => 0..150usize, 1 => Just(usize::MAX)],
    ) {
        let bytes = [&list, &items].map(|all| Vec::from_iter(all.iter().map(|n| *n as u8)));
        let points = [&list, &items].map(|all| Vec::from_iter(all.iter().map(|n| [*n as f32, 0.5])));
        let words = [&list, &items].map(|all| Vec::from_iter(all.iter().map(u32::to_string)));
        check("list<u32>", &list, start..end, &items);
        check("bytes", &bytes[0], start..end, &bytes[1]);
        check("list<array<f32, 2>>", &points[0], start..end, &points[1]);
        check("list<string>", &words[0], start..end, &words[1]);
    }
}

#[test]
fn a_wrong_field_bad_items_and_growth_past_the_limit_are_refused() {
    let w = World::new();
    let flags = w.store.register(schema("Flags", &[("count", "u32"), ("all", "list<bool>")]));
    let (mut tx, world, half) = (w.store.begin(), Entity::WORLD, encoded(&vec![true; MAX_VALUE_SIZE / 2]));
    tx.write_range(world, &flags, 1, 0..0, &half).unwrap();
    assert_limit(tx.write_range(world, &flags, 1, 0..0, &half), "limit");
    assert_invalid(tx.write_range(world, &flags, 1, 0..1, &[1, 2]), "field `all`");
    assert_invalid(tx.write_range(world, &flags, 1, 0..1, &[0xff, 0xff, 0xff, 0xff, 0x0f]), "field `all`");
    assert!(matches!(tx.write_range(world, &flags, 1, 0..MAX_VALUE_SIZE, &[0]), Err(Error::OutOfRange(_))));
    assert!(matches!(tx.write_range(world, &flags, 0, 0..0, &[0]), Err(Error::WrongType(_))));
    assert!(matches!(tx.read_range(world, &flags, 2, 0..0, &mut Vec::new()), Err(Error::WrongType(_))));
    assert_eq!(tx.write_range(Entity(9), &flags, 1, 0..0, &[0]), Err(Error::NoEntity(Entity(9))));
    assert_eq!(tx.read_range(world, &flags, 1, 0..0, &mut Vec::new()), Ok(MAX_VALUE_SIZE / 2));
}
