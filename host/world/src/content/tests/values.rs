use super::*;

/// Reads `text` into a field of type `ty`, and gives the field as JSON.
#[track_caller]
fn check_value(ty: &str, text: &str, expected: &[&str]) -> Json {
    let definition = |name: &str, kind: abi::DefinitionKind, of: &[(&str, &str)]| abi::Definition {
        name: name.into(),
        kind: kind as u32,
        members: members(of),
        doc: String::new(),
    };
    let definitions = vec![
        definition("Point", abi::DefinitionKind::Record, &[("x", "f32"), ("y", "f32")]),
        definition("Usage", abi::DefinitionKind::Enum, &[("None", ""), ("OnBlock", ""), ("At", "Point")]),
        definition("Heavy", abi::DefinitionKind::Record, &[("load", "array<u8, 2000>")]),
    ];
    let declared = abi::Schema { definitions, ..schema("pets:Thing", &[("the_field", ty)]) };
    let prefab = format!("{{ entities: {{ root: {{ Thing: {{ theField: {text} }} }}, a: {{}}, b: {{}} }} }}");
    let files = vec![
        ("module.toml".into(), module("pets", &[]).1.into()),
        ("prefabs/cat.prefab".into(), prefab.into()),
    ];
    let package = Package::from_files("pets", files, &mut Vec::new()).unwrap();
    let loaded = Loaded::new(vec![package], vec![declared], false, Vec::new()).expect(expected);
    loaded
        .prefabs
        .lookup("cat", None)
        .map_or(Json::Null, |_| loaded.root("cat")["pets:Thing"]["the_field"].clone())
}

#[test]
fn every_type_is_read_and_printed_in_a_spelling_that_reads_back() {
    for (ty, text, expected) in [
        ("bool", "'True'", json!(true)),
        ("u8", "'255'", json!(255)),
        ("i8", "-128", json!(-128)),
        ("i32", "2e3", json!(2000)),
        ("u64", "18446744073709551615", json!(u64::MAX)),
        ("u128", "18446744073709551616", json!("18446744073709551616")),
        ("i128", &i128::MIN.to_string(), json!(i128::MIN.to_string())),
        ("f32", "0.85", json!(0.85)),
        ("f32", "0.5f", json!(0.5)),
        ("f32", "-Infinity", json!("-inf")),
        ("f64", "NaN", json!("NaN")),
        ("string", "word", json!("word")),
        ("bytes", "[0, 255]", json!([0, 255])),
        ("entity", "0", json!(null)),
        ("entity", "A", json!("this:a")),
        ("prefab", "CAT", json!("pets:cat")),
        ("option<u8>", "null", json!(null)),
        ("option<u8>", "0", json!(0)),
        ("array<f32, 3>", "[2, 2, 0.2]", json!([2.0, 2.0, 0.2])),
        ("list<string>", "one", json!(["one"])),
        ("list<array<u8, 2>>", "[1, 2]", json!([[1, 2]])),
        ("map<string, u8>", "{ z: 1, a: 2 }", json!({ "z": 1, "a": 2 })),
        ("map<u8, bool>", "[{ key: 2, value: true }]", json!([{ "key": 2, "value": true }])),
        ("map<Usage, u8>", "{ none: 1 }", json!([{ "key": "None", "value": 1 }])),
        (
            "map<entity, u8>",
            "{ a: 1, b: 2 }",
            json!([{ "key": "this:a", "value": 1 }, { "key": "this:b", "value": 2 }]),
        ),
        ("Point", "{ Y: 2 }", json!({ "x": 0.0, "y": 2.0 })),
        ("Point", "[1, 2]", json!({ "x": 1.0, "y": 2.0 })),
        ("Usage", "ON_BLOCK", json!("OnBlock")),
        ("Usage", "{ at: [1, 2] }", json!({ "At": { "x": 1.0, "y": 2.0 } })),
    ] {
        let printed = check_value(ty, text, &[]).to_string();
        assert_eq!(printed, expected.to_string(), "{ty}");
        assert_eq!(check_value(ty, &printed, &[]), expected, "{ty}");
    }
}

#[test]
fn a_wrong_value_says_what_was_expected_and_found() {
    for (ty, text, expected) in [
        ("u8", "256", "expected a whole number from 0 to 255 for `the_field` (u8), found the number `256`"),
        ("u32", "-1", "from 0 to 4294967295"),
        ("i8", "1.5", "from -128 to 127"),
        ("f32", "1e39", "expected a number…(f32)"),
        ("f32", "lots", "found the string `lots`"),
        ("f32", "null", "found null"),
        ("bool", "1", "expected `true` or `false`"),
        ("string", "5", "expected a string in quotes"),
        ("entity", "7", "expected \"this:entity\""),
        ("entity", "'this:c'", "`pets:cat` has no entity `c`; expected `root`, `a` or `b`"),
        ("prefab", "cta", "there is no prefab `cta`; did you mean `pets:cat`?"),
        ("array<f32, 3>", "[1, 2]", "expected a list of 3…found a list of 2"),
        ("map<u8, u8>", "[{ key: 1, value: 1 }, { key: '1', value: 2 }]", "has this key twice"),
        ("map<u8, u8>", "[1]", "just `key` and `value`"),
        ("Point", "{ z: 1 }", "`Point` has no field `z`; expected `x` or `y`"),
        ("Usage", "OnBlok", "`Usage` has no case `OnBlok`; did you mean `OnBlock`?"),
        ("Usage", "At", "the case `At` carries data"),
    ] {
        check_value(ty, text, &[&format!("error: {CAT}:1: …{expected}")]);
    }
}

#[test]
fn every_wrong_item_is_reported() {
    check_value("list<u8>", "[a, 1, b]", &["`a`", "`b`"]);
}

#[test]
fn a_value_stops_at_its_limit() {
    let text = |len| format!("'{}'", "x".repeat(len));
    // The length itself takes three bytes.
    check_value("string", &text((1 << 20) - 3), &[]);
    check_value("string", &text((1 << 20) - 2), &["the limit is 1048576"]);
}

#[test]
fn defaults_cannot_blow_a_small_file_up() {
    check_value("list<Heavy>", &format!("[{}]", "{},".repeat(100_000)), &["larger than the limit"]);
}

#[test]
fn a_row_prints_entities_as_strings() {
    use wardian_store::Value::{Entity, List, Prefab};
    let loaded = check_cat("{}", &[]);
    let holder = loaded.components.iter().find(|schema| schema.name == "health:Holder").unwrap();
    let row = holder.encode_row(&[
        Entity(1 << 60),
        List(vec![Entity(7)]),
        Entity(0),
        Prefab(loaded.prefab("cat").id),
    ]);
    let expected =
        json!({ "friend": "1152921504606846976", "friends": ["7"], "item": null, "kind": "pets:cat" });
    assert_eq!(row_to_json(holder, &row.unwrap(), &loaded.prefabs), expected);
}
