//! Offers a running game mutated files and declarations.

use std::collections::BTreeMap;

use wardian::Host;
use wardian_abi::{Declaration, Definition, Field, Function, Migration, Schema, TermOp};

use super::{Dice, drive, guarded};
use crate::DT;
use crate::bank::*;
use crate::cast::limits;
use crate::puppet::{component, marked, script};
use crate::reload::force;
use crate::wat::Wat;

const FILES: [(&str, &str); 4] = [
    (
        "module.toml",
        "[module]\nname = 'fuzz'\nversion = '1.0.0'\n[dependencies]\nbank = '1'\n[access]\nwrite = ['*']\n\
         intercept = ['bank:*']\nspawn = ['bank:coin']\n[components.Tag]\nfields.n = { type = 'list<u8>', default = [1] }",
    ),
    (
        "prefabs/bag.prefab",
        "{ entities: { root: { Sack: { item: 'bank:coin' }, Loot: { amount: 2 }, Tag: {} }, b: { Rich: {} } } }",
    ),
    ("deltas/bank/prefabs/coin.prefab", "{ Graffiti: { marks: [1] } }"),
    ("scenes/yard.scene", "{ instances: [{ prefab: bag, count: 2 }] }"),
];

const TYPES: [&str; 18] = [
    "u8",
    "u32",
    "i64",
    "f32",
    "f64",
    "bool",
    "string",
    "bytes",
    "entity",
    "owned-entity",
    "prefab",
    "Part",
    "Mood",
    "list<Part>",
    "option<u32>",
    "map<string, Mood>",
    "array<Part, 3>",
    "array<u8, 4000000000>",
];
const WORDS: [&str; 24] = [
    "",
    "a",
    "amount",
    "Loot",
    "Rich",
    "Part",
    "bank:Gold",
    "bank:Secret",
    "wardian:Name",
    "fuzz:system1",
    "bank:interest",
    "public",
    "write",
    "none",
    "index",
    "was",
    "version",
    "2",
    "before",
    "replace",
    "group",
    "required",
    "per-row",
    "İ\u{1b}:",
];

fn module() -> Wat {
    let definition = |name: &str, kind, members: &[(&str, &str)]| {
        let members = members.iter().map(|(name, ty)| Field::plain(name, ty)).collect();
        Definition { name: name.into(), kind, members, doc: String::new() }
    };
    let definitions = vec![
        definition("Part", 0, &[("a", "u8"), ("mood", "Mood")]),
        definition("Mood", 1, &[("a", ""), ("b", "list<Part>")]),
    ];
    let rich = Schema {
        definitions,
        ..component("Rich", &[("amount", "u32"), ("parts", "list<Part>"), ("a", "Part")])
    };
    let (before, after) = (rich.clone(), marked(rich, "version", "2"));
    let deeds =
        script().spawn([0, 0, 2], Some((LOOT, &[1, 0, 0, 0]))).timer(0, SHOUT, [0.1, -1.0], &[1, 0, 0, 0]);
    let puppet = visitor("fuzz", "")
        .change(|wat| {
            wat.declare(|all| all.schemas.push(after.clone()))
                .declare(|all| all.migrations.push(Migration { before, after }))
        })
        .system_with(
            &[(TermOp::Write, LOOT), (TermOp::Changed, SHOUT + 1)],
            &[("every", "1")],
            script().call("next-batch", &[0, 0]),
        )
        .system(deeds)
        .handler_with(
            SHOUT,
            &[(TermOp::Without, GOLD)],
            &[("priority", "1")],
            script().call("get-value", &[CLIENT, GOLD.into()]),
        )
        .listener(SHOUT + 1, script());
    // A migration gives the rows that it got.
    let echo = "(i32.store (i32.const 20) (local.get $rows)) (i32.store (i32.const 24) (local.get $rows_len)) i32.const 16";
    FILES.into_iter().fold(puppet.wat().export("migrate", echo), |wat, (path, text)| wat.file(path, text))
}

fn word(dice: &mut Dice) -> String {
    dice.pick(&WORDS).into()
}

/// Drops, repeats or moves an item, or changes one.
fn mutate_list<T: Clone>(dice: &mut Dice, items: &mut Vec<T>, change: impl FnOnce(&mut Dice, &mut T)) {
    let [one, other] = [(); 2].map(|()| dice.below(items.len()));
    match dice.below(8) {
        _ if items.is_empty() => {}
        0 => drop(items.remove(one)),
        1 => items.push(items[one].clone()),
        2 => items.swap(one, other),
        3 => {
            let copy = items[one].clone();
            change(dice, items.push_mut(copy));
        }
        _ => change(dice, &mut items[one]),
    }
}

fn mutate_field(dice: &mut Dice, field: &mut Field) {
    match dice.below(6) {
        0 => field.name = word(dice),
        1 => field.attributes.push((word(dice), word(dice))),
        2 => dice.garble(&mut field.default),
        3 => field.type_ = format!("{}<{}>", dice.pick(&["list", "option", "map"]), field.type_),
        _ => field.type_ = dice.pick(&TYPES).into(),
    }
}

fn mutate_schema(dice: &mut Dice, schema: &mut Schema) {
    match dice.below(10) {
        0 => schema.name = word(dice),
        1 => schema.kind = dice.number() as u32,
        2 => schema.attributes.insert(0, (word(dice), word(dice))),
        3..=5 => mutate_list(dice, &mut schema.definitions, |dice, it| match dice.below(6) {
            0 => it.kind = dice.number() as u32,
            _ => mutate_list(dice, &mut it.members, mutate_field),
        }),
        _ => mutate_list(dice, &mut schema.fields, mutate_field),
    }
}

fn mutate_terms(dice: &mut Dice, terms: &mut Vec<wardian_abi::Term>) {
    mutate_list(dice, terms, |dice, term| {
        let part = if dice.one_in(2) { &mut term.op } else { &mut term.schema };
        *part = dice.below(16) as u32;
    });
}

fn mutate_function(dice: &mut Dice, function: &mut Function) {
    match dice.below(5) {
        0 => function.name = word(dice),
        1 | 2 => function.options.push((word(dice), word(dice))),
        _ => mutate_list(dice, &mut function.queries, mutate_terms),
    }
}

fn mutate_declaration(dice: &mut Dice, all: &mut Declaration) {
    match dice.below(12) {
        0 => mutate_list(dice, &mut all.schemas, mutate_schema),
        1 | 2 => mutate_list(dice, &mut all.systems, |dice, it| match dice.below(4) {
            0 => it.stage = dice.pick(&["init", "collect", "system0", "bank:interest", ""]).into(),
            _ => mutate_function(dice, &mut it.function),
        }),
        3 => mutate_list(dice, &mut all.handlers, |dice, it| match dice.below(3) {
            0 => it.event = dice.below(16) as u32,
            1 => mutate_terms(dice, &mut it.filter),
            _ => mutate_function(dice, &mut it.function),
        }),
        4 => mutate_list(dice, &mut all.listeners, |dice, it| {
            (it.component, it.kinds) = (dice.below(16) as u32, dice.number() as u32)
        }),
        5 => mutate_list(dice, &mut all.migrations, |dice, it| {
            let side = if dice.one_in(2) { &mut it.before } else { &mut it.after };
            mutate_schema(dice, side);
        }),
        // Its own types, whose values are then upgraded.
        _ => {
            let at = LOOT as usize + dice.below(4);
            all.schemas.get_mut(at).into_iter().for_each(|schema| mutate_schema(dice, schema));
        }
    }
}

fn mutant(dice: &mut Dice, original: &Wat) -> Vec<u8> {
    let times = 1 + dice.below(3);
    match dice.below(8) {
        0 | 1 => {
            let mut wasm = original.pack();
            (0..times).for_each(|_| dice.garble(&mut wasm));
            wasm
        }
        2 => {
            let (path, text) = dice.pick(&FILES[1..]);
            let mut bytes = text.into();
            dice.garble(&mut bytes);
            original.clone().file(path, bytes).pack()
        }
        _ => (0..times)
            .fold(original.clone(), |wat, _| wat.declare(|all| mutate_declaration(dice, all)))
            .pack(),
    }
}

/// Gives the module's types some values, whatever they have become.
fn stock(host: &mut Host) {
    if host.load_scene("fuzz:yard", wardian::Sector(0), None).is_ok() {
        host.finish_sector_changes();
    }
}

#[test]
fn no_file_panics_hangs_or_changes_what_the_module_has_no_grant_for() {
    let (original, mut outcomes) = (module(), BTreeMap::<_, u64>::new());
    let start = || {
        furnish(original.add_to(bank()).limits(limits(|it| (it.fuel, it.store_bytes) = (1 << 20, 64 << 20))))
    };
    // It keeps the compiled code for every case.
    let _warm = start();
    let cases = drive(12, |dice| {
        let mut host = start();
        let before = guarded(&host);
        for _ in 0..6 {
            stock(&mut host);
            let (hash, applied) = (host.world().hash(), force(&mut host, mutant(dice, &original)));
            if let Err(error) = &applied {
                assert!(
                    !error.to_string().contains("panicked") && !error.to_string().contains('\x1b'),
                    "{error}"
                );
                assert_eq!(host.world().hash(), hash);
            }
            *outcomes.entry(if applied.is_ok() { "loaded" } else { "refused" }).or_default() += 1;
            host.tick(DT);
            assert_eq!(guarded(&host), before);
        }
    });
    println!("{cases} worlds: {outcomes:?}");
    assert_eq!(outcomes.len(), 2);
}
