use std::sync::Arc;

use proptest::prelude::*;
use wardian_abi as abi;

use super::*;
use crate::tests::seeded;

type Members<'a> = &'a [(&'a str, &'a str)];

/// A definition is an enum if its name starts with `E`.
fn declare(fields: Members, definitions: &[(&str, Members)]) -> Result<Arc<Schema>, String> {
    let mut declared = abi::Schema::plain("T", SchemaKind::Component, fields);
    for (name, members) in definitions {
        declared.definitions.push(abi::Definition {
            name: (*name).into(),
            kind: u32::from(name.starts_with('E')),
            members: members.iter().map(|(name, ty)| abi::Field::plain(name, ty)).collect(),
            doc: String::new(),
        });
    }
    Schema::new("test", declared).map(Arc::new).map_err(|error| error.problem)
}

fn one(ty: &str) -> Arc<Schema> {
    declare(&[("x", ty)], &[]).unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug, E: ToString>(result: Result<T, E>, expected: &str) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn types_are_spelt_as_they_are_parsed() {
    for text in ["u128", "owned-entity", "map<string, list<option<entity>>>", "array<f32, 3>"] {
        assert_eq!(one(text).fields[0].ty.spelling(&[]), text);
    }
}

#[test]
fn bad_declarations_say_what_is_wrong() {
    let deep = format!("{}u8{}", "list<".repeat(100_000), ">".repeat(100_000));
    for (ty, expected) in [
        ("float", "unknown type `float`"),
        ("list<u8", "expected `>`"),
        ("array<u8, 0>", "a length of 1 or more"),
        ("array<array<u8, 4000000000>, 4000000000>", "larger than the limit"),
        (&deep, "nests deeper"),
    ] {
        assert_fails(declare(&[("x", ty)], &[]), expected);
    }
    assert_fails(declare(&[("a_b", "u8"), ("AB", "u8")], &[]), "two fields");
    assert_fails(declare(&[], &[("R", &[("again", "R")])]), "holds itself");
}

#[test]
fn fixed_fields_come_first_in_a_row_and_the_rest_are_postcard() {
    let schema = declare(&[("s", "string"), ("n", "i16"), ("l", "list<i32>")], &[]).unwrap();
    let values = [Value::String("hi".into()), Value::Int(-2), Value::List(vec![Value::Int(-65)])];
    let row = schema.encode_row(&values).unwrap();
    assert_eq!(row, [254, 255, 3, 0, 0, 0, 2, b'h', b'i', 3, 0, 0, 0, 1, 129, 1]);
    assert_eq!(schema.decode_row(&row).unwrap(), values);
}

#[test]
fn invalid_bytes_say_what_is_wrong() {
    for (ty, bytes, expected) in [
        ("option<bool>", &[1, 2][..], "below 2, found 2"),
        ("string", &[1, 0xff], "not UTF-8"),
        ("bytes", &[0xff, 0xff, 0xff, 0xff, 0x0f], "cut short"),
        ("option<u16>", &[1, 0x80, 0], "shortest form"),
        ("option<u16>", &[1, 0x80, 0x80, 4], "out of range"),
        ("map<u8, u8>", &[2, 1, 1, 1, 2], "same key twice"),
        ("list<u8>", &[0, 0], "left over"),
    ] {
        let schema = one(ty);
        assert_fails(schema.decode(&schema.fields[0].ty, bytes), expected);
    }
}

#[test]
fn a_value_may_reach_its_limits_but_not_pass_them() {
    let bytes = |len| one("bytes").encode_row(&[Value::Bytes(vec![0; len])]).map(|row| row.len());
    assert_eq!(bytes(MAX_VALUE_SIZE - 3), Ok(MAX_VALUE_SIZE + 4));
    assert_fails(bytes(MAX_VALUE_SIZE - 2), "the limit is");

    let chain = declare(&[("x", "E")], &[("E", &[("end", ""), ("more", "E")])]).unwrap();
    let nested = |depth| chain.decode(&chain.fields[0].ty, &[vec![1; depth], vec![0]].concat()).map(drop);
    assert_eq!(nested(MAX_DEPTH), Ok(()));
    assert_fails(nested(MAX_DEPTH + 1), "nests deeper");
}

#[test]
fn a_chain_of_records_cannot_make_bytes_costly() {
    let names: Vec<_> = (0..40).map(|level| format!("R{level}")).chain(["u8".into()]).collect();
    let members: Vec<_> = names[1..].iter().map(|inner| [("x", inner.as_str())]).collect();
    let definitions: Vec<_> = names.iter().zip(&members).map(|(name, m)| (name.as_str(), &m[..])).collect();
    let schema = declare(&[("x", "list<R0>")], &definitions).unwrap();
    assert_fails(schema.decode(&schema.fields[0].ty, &[127; 128]), "parts per byte");
}

#[test]
fn a_dependent_cannot_have_large_defaults_filled_in_without_end() {
    let list = |members| declare(&[("x", "list<R>")], &[("R", members)]).unwrap();
    let view = View::bind(list(&[("a", "u8"), ("big", "array<u8, 100000>")]), list(&[("a", "u8")])).unwrap();
    let items = Value::List(vec![Value::Record(vec![Value::Uint(0)]); 20_000]);
    assert_fails(view.write(None, &view.seen().encode_row(&[items]).unwrap()), "too many defaults");
}

#[test]
fn binding_names_the_field_that_does_not_match() {
    assert_fails(
        View::bind(one("u8"), one("i8")),
        "field `x`: its owner declares `u8`, but it is used as `i8`",
    );
    assert_fails(View::bind(one("u8"), declare(&[("y", "u8")], &[]).unwrap()), "declares no field `y`");
}

/// The owner has since added and reordered fields and cases, at every depth.
fn evolved() -> View {
    let owner = declare(
        &[("added", "u16"), ("items", "list<R>"), ("mood", "E"), ("by_mood", "map<E, option<R>>")],
        &[("R", &[("hidden", "u8"), ("n", "u8")]), ("E", &[("new", ""), ("calm", ""), ("angry", "R")])],
    );
    let seen = declare(
        &[("mood", "E"), ("byMood", "map<E, option<R>>"), ("items", "list<R>")],
        &[("E", &[("calm", ""), ("angry", "R")]), ("R", &[("n", "u8")])],
    );
    View::bind(owner.unwrap(), seen.unwrap()).unwrap()
}

#[test]
fn hidden_parts_follow_the_items_that_a_dependent_reorders() {
    let view = evolved();
    let list = |items: &[&[u128]]| {
        Value::List(
            items.iter().map(|item| Value::Record(item.iter().map(|n| Value::Uint(*n)).collect())).collect(),
        )
    };
    let owned = |items| [Value::Uint(9), items, Value::Enum(0, None), Value::Map(vec![])];
    let old = view.owner().encode_row(&owned(list(&[&[7, 1], &[8, 2]]))).unwrap();
    let new = [Value::Enum(0, None), Value::Map(vec![]), list(&[&[2], &[1], &[3]])];
    let new = view.seen().encode_row(&new).unwrap();
    let merged = view.owner().decode_row(&view.write(Some(&old), &new).unwrap()).unwrap();
    assert_eq!(merged, owned(list(&[&[8, 2], &[7, 1], &[0, 3]])));
}

/// A value of a type, chosen by `noise`.
fn arbitrary(schema: &Schema, ty: &Type, noise: &mut impl Iterator<Item = u8>) -> Value {
    let n = noise.next().unwrap_or(0);
    let mut inner = |ty: &Type| arbitrary(schema, ty, noise);
    match ty {
        Type::Bool => Value::Bool(n % 2 == 1),
        Type::Uint(width) => Value::Uint(u128::from(n) << (8 * (n % width))),
        Type::Int(width) => Value::Int(i128::from(n as i8) << (8 * (n % width))),
        Type::F32 => Value::F32(f32::from_le_bytes([n; 4])),
        Type::F64 => Value::F64(f64::from_le_bytes([n; 8])),
        Type::String => Value::String("é".repeat(n.into())),
        Type::Bytes => Value::Bytes(vec![n; n.into()]),
        Type::Entity | Type::OwnedEntity => Value::Entity(u64::from(n) << (n % 56)),
        Type::Prefab => Value::Prefab(n.into()),
        Type::Option(item) => Value::Option((n % 2 == 1).then(|| inner(item).into())),
        Type::Array(item, len) => Value::List((0..*len).map(|_| inner(item)).collect()),
        Type::List(item) => Value::List((0..n % 4).map(|_| inner(item)).collect()),
        Type::Map(key, value) => {
            let mut entries: Vec<(Value, Value)> = Vec::new();
            for entry in (0..n % 4).map(|_| (inner(key), inner(value))) {
                if entries.iter().all(|(key, _)| *key != entry.0) {
                    entries.push(entry);
                }
            }
            Value::Map(entries)
        }
        Type::Named(index) => match &schema.definitions[*index].kind {
            DefinitionKind::Record(fields) => Value::Record(fields.iter().map(|f| inner(&f.ty)).collect()),
            DefinitionKind::Enum(cases) => {
                let case = usize::from(n) % cases.len();
                Value::Enum(case as u32, cases[case].data.as_ref().map(|ty| inner(ty).into()))
            }
        },
    }
}

fn arbitrary_values(schema: &Schema, noise: Vec<u8>) -> Vec<Value> {
    let noise = &mut noise.into_iter();
    schema.fields.iter().map(|field| arbitrary(schema, &field.ty, noise)).collect()
}

fn any_type() -> impl Strategy<Value = String> {
    let scalars = "bool u8 u16 u64 u128 i8 i32 i128 f32 f64 string bytes entity owned-entity prefab R E";
    let scalar = prop::sample::select(scalars.split(' ').map(String::from).collect::<Vec<_>>());
    scalar.prop_recursive(3, 8, 2, |inner| {
        (0..4, inner.clone(), inner).prop_map(|(kind, a, b)| match kind {
            0 => format!("option<{a}>"),
            1 => format!("list<{a}>"),
            2 => format!("array<{a}, 3>"),
            _ => format!("map<{a}, {b}>"),
        })
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_text_is_refused_or_names_a_type(
        words in prop::collection::vec(prop::sample::select(&["list<", "map<", "array<", "u8", ">", ",", " ", "7", "é", "<"][..]), 0..8),
    ) {
        if let Ok(schema) = declare(&[("x", &words.concat())], &[]) {
            prop_assert_eq!(schema.fields[0].ty.spelling(&[]).replace(' ', ""), words.concat().replace(' ', ""));
        }
    }

    #[test]
    fn each_value_has_exactly_one_row(a in any_type(), b in any_type(), noise: Vec<u8>, at: usize, byte: u8) {
        let definitions: &[(&str, Members)] = &[("R", &[("on", "bool"), ("n", "i16")]), ("E", &[("a", ""), ("b", "E")])];
        let schema = declare(&[("a", &a), ("b", &b)], definitions).unwrap();
        let values = arbitrary_values(&schema, noise);
        let mut row = schema.encode_row(&values).unwrap();
        prop_assert_eq!(schema.decode_row(&row).unwrap(), values);

        let at = at % row.len();
        row[at] = byte;
        let decoded = schema.decode_row(&row);
        if schema.validate_row(&row).is_ok() {
            prop_assert_eq!(schema.encode_row(&decoded.unwrap()).unwrap(), row);
        }
    }

    #[test]
    fn a_dependent_reads_what_it_wrote_and_changes_nothing_by_writing_what_it_read(old: Vec<u8>, new: Vec<u8>) {
        let view = evolved();
        let old = view.owner().encode_row(&arbitrary_values(view.owner(), old)).unwrap();
        let new = view.seen().encode_row(&arbitrary_values(view.seen(), new)).unwrap();
        let read = view.read(&old).unwrap();
        prop_assert_eq!(&*view.write(Some(&old), &read).unwrap(), &old[..]);
        let written = view.write(Some(&old), &new).unwrap();
        prop_assert_eq!(&*view.read(&written).unwrap(), &new[..]);
    }
}
