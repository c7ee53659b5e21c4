//! Components that no module declares, in saves.

use serde_json::{Value as Json, json};
use wardian::{Builder, Host, Sector};

use super::resumed;
use crate::reload::{data, load};

const WIZARD: &str = "{ Name: {}, Mana: { v: 5 }, Hat: { size: 1 } }";
const ANN: &str = "{ prefab: wizard, entity: { Mana: { v: 10 } } },";
const OTHERS: &str =
    "{ prefab: wizard, entity: { Mana: { v: 20 } } }, { prefab: wizard, entity: { Mana: null } },
                      { prefab: wizard, entity: { Hat: { size: 2 } } }, { prefab: wizard },";

fn tower(wizard: &str, instances: &str) -> Builder {
    let rest = "magic = { version = '1', optional = true }\n[access]\nwrite = ['magic:*']";
    let scene = format!("{{ instances: [{instances}] }}");
    let files = [("prefabs/wizard.prefab", wizard), ("scenes/hall.scene", &scene)];
    Host::builder().load_bytes("tower.wasm", data("tower", &[], rest, &files))
}

fn magic() -> Vec<u8> {
    data("magic", &[], "[components.Mana]\npublic = 'write'\nfields.v = 'u8'", &[])
}

fn filled(builder: Builder) -> Host {
    let mut host = builder.build().unwrap();
    host.load_scene("hall", Sector(0), None).unwrap();
    host.finish_sector_changes();
    host
}

/// One field of a component, for each entity by id.
fn column(host: &Host, component: &str, field: &str) -> Json {
    let mut dump = host.world().dump();
    dump.sort_by_key(|entity| entity["id"].as_str().unwrap().parse::<u64>().unwrap());
    dump.iter().map(|entity| entity["components"][component][field].clone()).collect()
}

#[test]
fn it_stays_with_its_entity_when_a_scene_is_edited() {
    let first = filled(tower(WIZARD, &[ANN, OTHERS].concat()));
    let second = resumed(&first, tower(WIZARD, OTHERS));
    assert_eq!(column(&second, "Mana", "v"), json!([10, 20, null, 5, 5]));
    assert_eq!(resumed(&second, tower(WIZARD, "")).world().hash(), first.world().hash());
}

#[test]
fn it_stays_with_its_entity_when_a_prefab_gains_another() {
    let knight = |hat: &str| {
        format!("{{ entities: {{ root: {{ Name: {{}} }}, {hat} sword: {{ Edge: {{ v: 3 }} }} }} }}")
    };
    let first = filled(tower(&knight(""), "{ prefab: wizard }"));
    let second = resumed(&first, tower(&knight("hat: { Hat: { size: 1 } },"), ""));
    assert_eq!(second.world().dump(), first.world().dump());
}

#[test]
fn it_follows_an_edit_of_the_prefab_unless_a_scene_has_changed_it() {
    let first = filled(tower(WIZARD, OTHERS));
    let second = resumed(&first, tower("{ Name: {}, Mana: { v: 6 }, Staff: { length: 2 } }", OTHERS));
    assert_eq!(column(&second, "Mana", "v"), json!([20, null, 6, 6]));
    assert_eq!(column(&second, "Hat", "size"), json!([1, 1, 2, 1]));
    assert_eq!(column(&second, "Staff", "length"), json!([2, 2, 2, 2]));
}

#[test]
fn its_owner_turns_it_into_a_component_only_where_it_has_the_prefabs_value() {
    let mut live = filled(tower(WIZARD, OTHERS));
    let loaded = resumed(&live, tower(WIZARD, OTHERS).load_bytes("magic.wasm", magic()));
    load(&mut live, magic()).unwrap();
    let again = resumed(&loaded, tower(WIZARD, OTHERS).load_bytes("magic.wasm", magic()));
    for host in [live, loaded, again] {
        assert_eq!(column(&host, "magic:Mana", "v"), json!([null, null, 5, 5]));
        assert_eq!(column(&host, "Mana", "v"), json!([20, null, null, null]));
        assert_eq!(column(&host, "Hat", "size"), json!([1, 1, 2, 1]));
    }
}

#[test]
fn it_counts_in_the_hash_as_the_seed_does() {
    let hash = |wizard: &str, seed| filled(tower(wizard, "{ prefab: wizard }").seed(seed)).world().hash();
    assert_eq!(hash(WIZARD, 0), hash(WIZARD, 0));
    assert_ne!(hash(WIZARD, 0), hash(&WIZARD.replace('5', "9"), 0));
    assert_ne!(hash(WIZARD, 0), hash(WIZARD, 1));
}

#[test]
fn a_name_is_matched_in_any_spelling_but_never_to_another_modules() {
    let first = filled(tower(WIZARD, OTHERS));
    let respelt = "{ Name: {}, 'magic:manaComponent': { v: 6 }, Hat: { size: 1 } }";
    let second = resumed(&first, tower(respelt, ""));
    assert_eq!(column(&second, "Mana", "v"), json!([20, null, 6, 6]));
    assert_eq!(column(&second, "magic:manaComponent", "v"), json!([null, null, null, null]));

    let (twins, one) = ("{ 'other:Mana': { v: 7 }, 'magic:Mana': { v: 5 } }", "{ prefab: wizard }");
    let owned = resumed(&filled(tower(twins, one)), tower(twins, one).load_bytes("magic.wasm", magic()));
    assert_eq!(
        [column(&owned, "other:Mana", "v"), column(&owned, "magic:Mana", "v")],
        [json!([7]), json!([5])]
    );
}

#[test]
fn a_save_has_none_that_no_entity_holds_any_more() {
    let wizard = |size: u8| WIZARD.replace('1', &size.to_string());
    let first = filled(tower(&wizard(1), OTHERS));
    let size = super::bytes(&first).len();
    let last = (3..9).fold(first, |host, size| resumed(&host, tower(&wizard(size), OTHERS)));
    assert!(super::bytes(&last).len() < size + 40);
}
