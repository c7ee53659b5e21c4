//! `generated.rs` is both this generator's expected output and a part of these tests' own source,
//! so rustc, clippy and the SDK all pass judgement on it.

mod generated;

use std::sync::Arc;

use wardian_abi::{self as abi, DefinitionKind, SchemaKind};
use wardian_store::{Schema, Value, View};

use super::{Bindings, TooLarge, docs};
use crate::language::Language;

const HOSTILE_TEXT: &str =
    "*/ \"# \\ }\r}\n}\npub fn injected() {}\n```\npanic!()\n```\n\n    panic!()\n\u{202e}\0";

fn component(name: &str, fields: &[(&str, &str)]) -> abi::Schema {
    abi::Schema::plain(name, SchemaKind::Component, fields)
}

fn definition(name: &str, kind: DefinitionKind, members: &[(&str, &str)]) -> abi::Definition {
    let members = members.iter().map(|(name, ty)| abi::Field::plain(name, ty)).collect();
    abi::Definition { name: name.into(), kind: kind as u32, members, doc: String::new() }
}

fn record(name: &str, fields: &[(&str, &str)]) -> abi::Definition {
    definition(name, DefinitionKind::Record, fields)
}

fn with_defaults(mut declared: abi::Schema, values: &[Value]) -> abi::Schema {
    let schema = Schema::new("any", declared.clone()).unwrap();
    for ((field, checked), value) in declared.fields.iter_mut().zip(&schema.fields).zip(values) {
        schema.encode(&checked.ty, value, &mut field.default).unwrap();
    }
    declared
}

fn checked(module: &str, declared: Vec<abi::Schema>) -> Vec<Schema> {
    declared.into_iter().map(|schema| Schema::new(module, schema).unwrap()).collect()
}

fn honest() -> Vec<abi::Schema> {
    let point = record("Point", &[("x", "f32"), ("y", "f32")]);
    let mut health =
        with_defaults(component("Health", &[("current", "f32"), ("regenRate", "f64")]), &[Value::F32(100.0)]);
    health.doc = "Hit points.\n\nAt zero, `Died` is sent.".into();
    health.fields[0].doc = "What is left.".into();
    let hit = abi::Schema::plain("Hit", SchemaKind::Event, &[("at", "Point"), ("by", "entity")]);
    vec![
        health,
        component("Foe", &[]),
        abi::Schema { definitions: vec![point.clone()], ..hit },
        abi::Schema { definitions: vec![point], ..component("Route", &[("stops", "list<Point>")]) },
    ]
}

fn every_default() -> abi::Schema {
    let text = |text: &str| Value::String(text.into());
    let some = |value| Value::Option(Some(Box::new(value)));
    let leaf = Value::Record(vec![Value::Option(None), Value::Enum(0, None)]);
    let branch = Value::Record(vec![some(leaf.clone()), Value::Enum(1, Some(Box::new(leaf)))]);
    let fields = [
        ("flag", "bool", Value::Bool(true)),
        ("least", "i128", Value::Int(i128::MIN)),
        ("most", "u128", Value::Uint(u128::MAX)),
        ("pi", "f32", Value::F32(std::f32::consts::PI)),
        ("odd", "array<f64, 3>", Value::List([f64::NAN, -0.0, 1e300].map(Value::F64).into())),
        ("endless", "f32", Value::F32(f32::NEG_INFINITY)),
        ("text", "string", text(HOSTILE_TEXT)),
        ("texts", "list<option<string>>", Value::List(vec![some(text("\"")), Value::Option(None)])),
        ("raw", "bytes", Value::Bytes(vec![0, 255])),
        ("kind", "prefab", Value::Prefab(abi::PREFAB_BIT | 7)),
        ("parts", "map<string, owned-entity>", Value::Map(vec![(text("arm"), Value::Entity(0))])),
        ("tree", "Node", branch),
    ];
    let definitions = vec![
        record("Node", &[("next", "option<Node>"), ("link", "Link")]),
        definition("Link", DefinitionKind::Enum, &[("end", ""), ("to", "Node"), ("many", "list<Node>")]),
    ];
    let declared = component("Defaults", &fields.each_ref().map(|(name, ty, _)| (*name, *ty)));
    with_defaults(abi::Schema { definitions, ..declared }, &fields.map(|(.., value)| value))
}

fn hostile() -> Vec<abi::Schema> {
    let fields =
        ["self", "fn", "gen", "_", "_1", "größe", "x²", "xub2", "aB", "Self_x"].map(|name| (name, "u8"));
    let cases = definition("Option", DefinitionKind::Enum, &[("self", ""), ("None", ""), ("__", "string")]);
    let shadows = [("a", "Option"), ("b", "option<Entity>"), ("c", "entity"), ("d", "f32")];
    let definitions = vec![cases, record("Entity", &[("type", "u8")]), record("f32", &[("x", "f64")])];
    // These two are alike but for what they hold.
    let outer = |name, inner| {
        let definitions = vec![record("Outer", &[("inner", "Inner")]), record("Inner", &[("x", inner)])];
        abi::Schema { definitions, ..component(name, &[("outer", "Outer")]) }
    };
    let mut schemas = vec![
        abi::Schema { doc: HOSTILE_TEXT.into(), ..component("Self", &fields) },
        abi::Schema { definitions, ..component("Shadows", &shadows) },
        outer("Narrow", "u8"),
        outer("Wide", "u64"),
        every_default(),
    ];
    let tags =
        ["None", "String", "Default", "Component", "Clone", "foo_bar", "FooBar", "_", "_9", "u8", "猫"];
    schemas.extend(tags.map(|name| component(name, &[])));
    schemas
}

fn text() -> String {
    let mut bindings = Bindings::new(Language::Rust);
    bindings.add("health", &checked("health", honest())).unwrap();
    bindings.add("crate", &checked("crate", hostile())).unwrap();
    for module in ["3d", "a-b", "a_b", "std"] {
        bindings.add(module, &[]).unwrap();
    }
    text_of(bindings)
}

fn text_of(bindings: Bindings) -> String {
    bindings.into_files().map(|(_, text)| text).collect()
}

#[test]
fn the_generated_source_is_the_one_that_compiles() {
    if std::env::var_os("WARDIAN_UPDATE_EXPECTED").is_some() {
        std::fs::write("src/build/bindings/tests/generated.rs", text()).unwrap();
    }
    assert_eq!(text(), include_str!("generated.rs"), "set WARDIAN_UPDATE_EXPECTED to accept the change");
}

#[test]
fn the_generated_types_bind_to_their_originals_with_the_same_defaults() {
    use generated::crate_::{Defaults, Narrow, Self_, Shadows, U732b, Unnamed, Wide};

    let module = wardian_sdk::Module::new("", |m| {
        m.declare::<Defaults>().declare::<Narrow>().declare::<Self_>().declare::<Shadows>();
        m.declare::<U732b>().declare::<Unnamed>().declare::<Wide>();
    });
    let originals: Vec<_> = checked("crate", hostile()).into_iter().map(Arc::new).collect();
    let mut declared = module.declaration().schemas.clone();
    declared.retain(|schema| schema.name.starts_with("crate:"));
    assert_eq!(declared.len(), 7);
    for seen in checked("dependent", declared) {
        let original = originals.iter().find(|original| original.name == seen.name).unwrap();
        assert_eq!(seen.default_row(), original.default_row(), "{}", seen.name);
        View::bind(original.clone(), Arc::new(seen)).unwrap();
    }
}

#[test]
fn a_doc_can_hold_no_test_and_no_html() {
    let doc = "a\n~~~rust\n\n\t\tb\n> ````\n-      c\n<script>\rd\u{2066}";
    let expected =
        ["/// a", "/// '''rust", "///", "/// b", "/// > '''`", "/// - c", "/// < script> d\\u{2066}"];
    assert_eq!(Vec::from_iter(docs::rust(doc)), expected);
}

#[test]
fn a_kept_module_is_copied_whole() {
    let (earlier, mut bindings) = (text(), Bindings::new(Language::Rust));
    let kept = ["health", "crate", "absent", "3d", "a-b", "a_b", "std"]
        .map(|name| bindings.keep(name, |_| Some(earlier.clone())));
    assert_eq!(kept, [true, true, false, true, true, true, true]);
    assert_eq!(text_of(bindings), earlier);
}

#[test]
fn a_default_that_would_take_megabytes_is_refused() {
    let name = "N".repeat(128);
    let declared = component("Huge", &[("all", &format!("list<{name}>"))]);
    let definitions = vec![record(&name, &[(&name, "bool")])];
    let all = Value::List(vec![Value::Record(vec![Value::Bool(true)]); 100_000]);
    let schemas = checked("big", vec![with_defaults(abi::Schema { definitions, ..declared }, &[all])]);
    for language in [Language::Rust, Language::Python, Language::Js] {
        assert_eq!(Bindings::new(language).add("big", &schemas), Err(TooLarge));
    }
}
