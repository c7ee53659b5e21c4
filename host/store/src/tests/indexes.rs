use std::ops::Bound;

use super::*;
use crate::schema::MAX_KEY_SIZE;

/// One entity for each value, of a component whose one field is indexed.
fn with_values(w: &World, ty: &str, values: &[Value]) -> (Binding, Index, Vec<Entity>) {
    let component = w.store.register(indexed("Keyed", &[("key", ty)]));
    let row = |value| component.schema().encode_row(std::slice::from_ref(value)).unwrap();
    let all =
        w.transact(|tx| values.iter().map(|value| spawn(tx, 1, &[(&component, &row(value))])[0]).collect());
    (component.clone(), component.index_on(0).unwrap(), all)
}

#[test]
fn every_kind_of_key_sorts_as_its_values_do() {
    let floats = [f64::NEG_INFINITY, -1.5, 0.0, 1e-30, f64::INFINITY, -f64::NAN];
    let cases = [
        ("bool", [false, true].map(Value::Bool).to_vec()),
        ("i8", [-128, -1, 0, 127].map(Value::Int).to_vec()),
        ("i128", [i128::MIN, -1, 0, i128::MAX].map(Value::Int).to_vec()),
        ("u64", [0, 255, 256, u64::MAX.into()].map(Value::Uint).to_vec()),
        ("f32", floats.map(|x| Value::F32(x as f32)).to_vec()),
        ("f64", floats.map(Value::F64).to_vec()),
        ("string", ["", &"a".repeat(200), "ab", "b", "é"].map(|text| Value::String(text.into())).to_vec()),
        ("bytes", [vec![], vec![0], vec![0, 255], vec![128]].map(Value::Bytes).to_vec()),
        ("entity", [0, 7, 1 << 50].map(Value::Entity).to_vec()),
        ("prefab", [0, 1 << 63].map(Value::Prefab).to_vec()),
    ];
    for (ty, mut values) in cases {
        let w = World::new();
        values.reverse();
        let (_, index, mut all) = with_values(&w, ty, &values);
        let mut tx = w.store.begin();
        values
            .iter()
            .zip(&all)
            .for_each(|(value, id)| assert_eq!(tx.find(&index, value).unwrap(), [*id], "{ty}"));
        all.reverse();
        assert_eq!(tx.find_range(&index, ..).unwrap(), all, "{ty}");
    }
}

#[test]
fn both_zeros_are_one_key() {
    let w = World::new();
    let (_, index, all) = with_values(&w, "f32", &[Value::F32(0.0), Value::F32(-0.0)]);
    assert_eq!(w.store.begin().find(&index, &Value::F32(-0.0)).unwrap(), all);
}

#[test]
fn a_range_may_be_open_closed_empty_or_backward() {
    let w = World::new();
    let (_, index, all) = with_values(&w, "u32", &[1, 2, 2, 3].map(Value::Uint));
    let (mut tx, n) = (w.store.begin(), Value::Uint);
    assert_eq!(tx.find_range(&index, n(1)..n(3)).unwrap(), all[..3]);
    assert_eq!(tx.find_range(&index, (Bound::Excluded(n(1)), Bound::Included(n(3)))).unwrap(), all[1..]);
    assert_eq!(tx.find_range(&index, (Bound::Excluded(n(2)), Bound::Excluded(n(2)))).unwrap(), []);
    assert_eq!(tx.find_range(&index, n(3)..n(1)).unwrap(), []);
}

#[test]
fn an_index_follows_its_transactions_writes_and_rollbacks_but_no_later_commit() {
    let w = World::new();
    let (keyed, index, all) = with_values(&w, "u32", &[1, 1, 1].map(Value::Uint));
    let find = |tx: &mut Transaction, key| tx.find(&index, &Value::Uint(key)).unwrap();
    let (before, mut tx) = (w.store.snapshot(), w.store.begin());
    set(&mut tx, all[0], &keyed, 2);
    let savepoint = tx.savepoint();
    tx.despawn(all[1]).unwrap();
    let new = spawn(&mut tx, 1, &[(&keyed, &column([1]))])[0];
    w.raise(&mut tx, &keyed, 10);
    assert_eq!([1, 11, 12].map(|key| find(&mut tx, key)), [vec![], vec![all[2], new], vec![all[0]]]);
    tx.roll_back(savepoint);
    assert_eq!([1, 11].map(|key| find(&mut tx, key)), [all[1..].to_vec(), vec![]]);
    tx.commit().unwrap();
    assert_eq!(find(&mut w.store.begin(), 2), [all[0]]);
    assert_eq!(before.read(|tx| find(tx, 1)), all);
}

#[test]
fn two_who_find_no_king_by_name_crown_only_one() {
    let w = World::new();
    let (name, index, _) = with_values(&w, "string", &[]);
    let crown = |title: &str| {
        let mut tx = w.store.begin();
        assert_eq!(tx.find(&index, &Value::String(title.into())).unwrap(), []);
        spawn(&mut tx, 1, &[(&name, &text(title))]);
        tx
    };
    let rivals = ["king", "king", "queen"].map(crown);
    assert_eq!(rivals.map(Transaction::commit), [Ok(()), conflict("test:Keyed"), Ok(())]);
}

#[test]
fn a_wrong_field_key_or_length_is_refused() {
    let w = World::new();
    let (name, index, all) = with_values(&w, "string", &[Value::String("x".repeat(MAX_KEY_SIZE))]);
    let mut tx = w.store.begin();
    assert_invalid(name.index_on(1), "has no field 1");
    assert_invalid(name.field("kye"), "has no field `kye`");
    assert!(matches!(w.coins.index_on(0), Err(Error::WrongType(_))));
    assert_invalid(tx.find(&index, &Value::Uint(1)), "string");
    assert_invalid(index.decode(&[2, 0xff, 0xff]), "UTF-8");
    assert_limit(tx.set(all[0], &name, &text(&"x".repeat(MAX_KEY_SIZE + 1))), "longer than the limit");
    assert_invalid(World::new().store.begin().find_range(&index, ..), "another store");
    assert_eq!(tx.find_range(&index, ..).unwrap(), all);
}
