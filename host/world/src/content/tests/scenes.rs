//! How scene files resolve. Loading them into a world is tested end to end.

use super::*;
use crate::content::prefab::Placement;

const YARD: &str = "pets/scenes/yard.scene";
/// An instance has three entities: the root, its collar and a flea.
const COLLARED: &str = "{ entities: {
    root: { Health: { max: 9 }, Holder: { item: collar, friend: 'pets:flea' } },
    collar: { Holder: {} },
} }";
const FLEA: (&str, &str) = ("pets/prefabs/flea.prefab", "{}");

#[track_caller]
fn check_file(text: &str, expected: &[&str]) -> Loaded {
    let loaded = check(&[HEALTH, PETS, FLEA, (CAT, COLLARED), (YARD, text)], expected);
    assert_eq!(loaded.prefabs.scenes.find("yard").is_err(), loaded.problems.iter().any(Problem::is_error));
    loaded
}

#[track_caller]
fn check_yard(instances: &str, expected: &[&str]) -> Loaded {
    check_file(&format!("{{ instances: [{instances}] }}"), expected)
}

impl Loaded {
    /// Each placement of `pets:yard` as a prefab's entities, with the scene's roots counted from 100.
    fn yard(&self) -> Vec<Json> {
        let entities = |placement: &Placement| {
            let prefab = placement.apply(self.prefabs.get(placement.prefab).unwrap(), 100);
            self.prefabs.to_json(&prefab, &self.components)["entities"].clone()
        };
        self.prefabs.scenes.find("pets:yard").unwrap().placements.iter().map(entities).collect()
    }
}

#[test]
fn an_instance_changes_its_prefab_as_a_child_would() {
    let loaded = check_yard(
        "{ prefab: cat, entity: { Health: { current: 3 }, Holder: null } },
         { prefab: cat, entities: { collar: { Name: { value: red } } } },
         { prefab: cat }",
        &[],
    );
    let yard = loaded.yard();
    assert_eq!(yard[0]["root"], json!({ "health:Health": { "current": 3.0, "max": 9.0 } }));
    assert_eq!(yard[1]["collar"]["wardian:Name"]["value"], "red");
    assert_eq!(yard[2], loaded.json("cat")["entities"]);
    assert_eq!(loaded.root("cat")["health:Health"]["current"], 100.0);
}

#[test]
fn a_field_names_an_instance_then_a_sibling_then_a_prefab() {
    let loaded = check_yard(
        "{ prefab: cat, count: 2, entity: { Holder: { friends: [Collar, 'this:collar', root, flea] } } },
         { prefab: flea, name: collar }",
        &[],
    );
    let friends = json!(["102", "this:collar", "this:root", "pets:flea"]);
    assert_eq!(loaded.yard()[0]["root"]["health:Holder"]["friends"], friends);
    let scene = loaded.prefabs.scenes.find("YARD").unwrap();
    assert_eq!((scene.instances, scene.entities, scene.named("COLLAR")), (3, 2 * 4 + 1, Some(2..3)));
}

#[test]
fn a_mistake_names_its_line_and_cause() {
    let cases = [
        ("{ prefab: cta }", "yard.scene:1: there is no prefab `cta`; did you mean `pets:cat`?"),
        ("{ prefab: '' }", "there is no prefab ``"),
        ("{ name: tom }", "an instance lacks `prefab`"),
        ("cat", "expected an object for an instance, found the string `cat`; write `{ \"prefab\""),
        ("{ prefab: cat,\n cuont: 2 }", ":2: an instance has no key `cuont`; did you mean `count`?"),
        ("{ prefab: cat, Tame: {} }", "no key `Tame`; components go inside `entity`"),
        ("{ prefab: cat, entitys: {} }", "no key `entitys`; did you mean `entity`?"),
        ("{ prefab: cat, name: 0 }", "`0` is no valid instance name"),
        ("{ prefab: cat, count: 0 }", "from 1 to 1000000 for `count`, found the number `0`"),
        ("{ prefab: cat, count: 1.5 }", "found the number `1.5`"),
        ("{ prefab: cat, count: 1, Count: 2 }", "`Count` is given twice"),
        ("{ prefab: cat, name: 'a:b' }", "`a:b` is no valid instance name"),
        (
            "{ prefab: cat, name: a },\n{ prefab: cat, name: A }",
            ":2: the name `A` is given twice, first on line 1",
        ),
        ("{ prefab: cat, entity: [] }", "expected an object of components for an entity, found a list of 0"),
        ("{ prefab: cat, entity: {}, entities: {} }", "expected `entity` or `entities`, found both"),
        (
            "{ prefab: cat, entities: { colar: {} } }",
            "`pets:cat` has no entity `colar`; did you mean `collar`?",
        ),
        ("{ prefab: cat, entity: { Health: { maximum: 1 } } }", "no field `maximum`; did you mean `max`?"),
        ("{ prefab: cat, entity: { PersistenceInfo: {} } }", "is read-only"),
        (
            "{ prefab: cat, name: tom, entity: { Holder: { friend: tmo } } }",
            "no instance called `tmo`; did you mean `tom`?",
        ),
        ("{ prefab: cat, name: tom, entity: { Holder: { friend: 'this:tom' } } }", "without `this:`"),
        ("{ prefab: cat, name: all, count: 2, entity: { Holder: { friend: all } } }", "`all` is 2 instances"),
    ];
    for (instances, expected) in cases {
        check_yard(instances, &[expected]);
    }
    check_file("{}", &["a scene lacks `instances`"]);
    check_file("[]", &["expected an object for a scene, found a list of 0; write"]);
}

#[test]
fn all_mistakes_are_reported_in_one_pass() {
    check_yard(
        "{ prefab: dog, name: rex, entity: { Health: { max: many } } },
         { prefab: cat, count: -1, entity: { Holder: { friend: rex, kind: mouse } } }",
        &[":2: …`count`", ":1: …no prefab `dog`", ":1: …`many`", ":2: …no prefab `mouse`"],
    );
}

#[test]
fn ownership_among_instances_is_a_forest() {
    let owner =
        |name, item| format!("{{ prefab: flea, name: {name}, entity: {{ Holder: {{ item: {item} }} }} }},\n");
    check_yard(&(owner("a", "b") + &owner("b", "c") + &owner("c", "cat")), &[]);
    check_yard(
        &(owner("a", "c") + &owner("b", "c") + &owner("c", "0")),
        &[":2: `c` is owned twice: by `a` and by `b`"],
    );
    check_yard(&(owner("a", "b") + &owner("b", "a")), &["would own itself"]);
    check_yard(
        "{ prefab: cat, name: tom, entities: { collar: { Holder: { item: tom } } } }",
        &["`tom` would own itself"],
    );
    check_yard(
        "{ prefab: cat, entities: { collar: { Holder: { item: collar } } } }",
        &["`collar` of the `pets:cat` on line 1 is owned twice"],
    );
    check_yard(
        "{ prefab: flea, name: a }, { prefab: flea, count: 2, entity: { Holder: { item: a } } }",
        &["an instance can have one owner, and `count` gives this one 2"],
    );
}

#[test]
fn a_scene_stops_at_its_limit() {
    let full = "{ prefab: cat, count: 333333 }, { prefab: flea, count: '1' },\n";
    assert_eq!(check_yard(full, &[]).prefabs.scenes.find("yard").unwrap().entities, 1_000_000);
    check_yard(&format!("{full}{{ prefab: flea }}"), &[":2: …more entities than the limit of 1000000"]);
    check_yard(&"{ prefab: flea, count: 1e6 },".repeat(5000), &["more entities than the limit"]);
}

#[test]
fn a_scene_that_needs_a_missing_prefab_is_an_error_or_left_out() {
    for instance in ["{ prefab: cat }", "{ prefab: flea, entity: { Holder: { friend: cat } } }"] {
        let text = format!("{{ instances: {instance} }}");
        let files = [HEALTH, PETS, FLEA, (CAT, "{ parent: 'zoo:lion' }"), (YARD, &text)];
        let ignored = load(&files, true).expect(&[
            "warning…`pets:cat` is left out",
            "warning…`pets:yard` is left out, since it needs `pets:cat`",
        ]);
        assert!(
            ignored.prefabs.scenes.find("yard").unwrap_err().contains("the scene `pets:yard` was left out")
        );
        assert_eq!(check(&files, &["error…no prefab `zoo:lion`"]).prefabs.scenes.iter().count(), 0);
    }
}

#[test]
fn a_scene_is_named_by_its_file() {
    let empty = "{ instances: [] }";
    let files = [
        HEALTH,
        PETS,
        (YARD, empty),
        ("health/Scenes/town/Yard.JSON", empty),
        ("pets/prefabs/yard.prefab", "{}"),
    ];
    let scenes = check(&files, &[]).prefabs.scenes;
    assert_eq!(Vec::from_iter(scenes.iter().map(|scene| &scene.name)), ["health:Yard", "pets:yard"]);
    assert!(
        scenes
            .find("yard")
            .unwrap_err()
            .starts_with("the scene `yard` could be `health:Yard` or `pets:yard`")
    );
    assert_eq!(
        scenes.find("pets:yrad").unwrap_err(),
        "there is no scene `pets:yrad`; did you mean `pets:yard`?"
    );

    check(
        &[HEALTH, PETS, (YARD, empty), ("pets/scenes/a/YARD.scene", empty)],
        &["two files define the scene"],
    );
    check(&[HEALTH, PETS, ("pets/prefabs/yard.scene", empty)], &["this file is not read…lies in `scenes/`"]);
    check(&[HEALTH, PETS, ("pets/assets/yard.scene", "the game's own")], &[]);
}

#[test]
fn a_scene_reads_alike_however_it_was_saved() {
    let clean =
        r#"{"instances": [{"prefab": "pets:cat", "name": "tom", "entity": {"Holder": {"friend": "tom"}}}]}"#;
    let loose = "\u{feff}// A yard\r\n{ INSTANCES = [\r\n{ Prefab: 'Pets:CAT'; Name: Tom, ENTITY: { holderComponent: { Friend: TOM, }, }, }, ] }";
    let expected = check_file(clean, &[]).yard();
    assert_eq!(check_file(loose, &[]).yard(), expected);

    let utf16 = loose.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let others = [HEALTH, PETS, FLEA, (CAT, COLLARED)].map(|(path, text)| (path, Vec::from(text)));
    assert_eq!(check(&[&others[..], &[(YARD, utf16)]].concat(), &[]).yard(), expected);
}
