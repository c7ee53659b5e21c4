//! Whatever the bytes, nothing panics, problems are fit to show, and prefabs and scenes are fit to
//! spawn. `PROPTEST_CASES` makes a run longer.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const SCRAPS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ":",
    "=",
    ",",
    ";",
    "\"",
    "'",
    "\\",
    "\\u",
    "\\ud83d",
    "/*",
    "//",
    "#",
    "\n",
    "\r",
    "\0",
    "é",
    "“",
    "\u{feff}",
    "\u{1b}",
    "null",
    "-1",
    "1e999",
    "0x",
    ".",
    "this:",
    "root",
    "<",
    "list<",
    "[[a]]",
    "1979-05-27",
];

/// `original` with a few stretches replaced by scraps of syntax or by any byte.
fn damaged(original: impl Into<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let original = original.into();
    let scrap = prop_oneof![4 => select(SCRAPS).prop_map(Vec::from), 1 => vec(any::<u8>(), 0..2)];
    vec((any::<Index>(), 0..4usize, scrap), 1..4).prop_map(move |edits| {
        let mut bytes = original.clone();
        for (at, len, scrap) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + len), scrap);
        }
        bytes
    })
}

/// Well-formed prefabs that name each other and their entities at random.
fn tangled_prefab() -> impl Strategy<Value = String> {
    let name = || select(&["p0", "p1", "p2", "p3", "a", "'this:b'", "root", "null", "'zoo:x'"][..]);
    let entity = || {
        let holder = (name(), name(), name())
            .prop_map(|(a, b, c)| format!("Holder: {{ friends: {a}, item: {b}, kind: {c} }}"));
        prop_oneof![
            holder,
            select(
                &[
                    "",
                    "Holder: null",
                    "Odd: { x: 1 }",
                    "Odd: null",
                    "Holder: { item: a }",
                    "Holder: { friend: p3 }"
                ][..]
            )
            .prop_map(String::from)
        ]
    };
    let parent = || prop_oneof![Just("null"), name()];
    prop_oneof![
        (parent(), entity()).prop_map(|(parent, root)| format!("{{ parent: {parent}, {root} }}")),
        (parent(), select(&["null", "a", "c"][..]), entity(), entity()).prop_map(|(parent, root, first, second)| {
            format!("{{ inherit: {parent}, root: {root}, entities: {{ root: {{ {first} }}, a: {{ {second} }} }} }}")
        }),
    ]
}

/// Well-formed scenes whose instances name those prefabs, their entities and each other at random.
fn tangled_scene() -> impl Strategy<Value = String> {
    let target = || select(&["null", "null", "x0", "x1", "x2", "root", "'this:a'", "p0", "p2", "p3"][..]);
    let components = prop_oneof![
        3 => (target(), target()).prop_map(|(a, b)| format!("Holder: {{ friends: [{a}], item: {b} }}")),
        1 => select(&["", "Holder: null", "Odd: { y: 2 }", "Odd: null"][..]).prop_map(String::from),
    ];
    let instance =
        (0..4, select(&[1, 1, 1, 1, 3][..]), select(&["root", "root", "root", "a"][..]), components);
    vec(instance, 3).prop_map(|instances| {
        let instances = instances.iter().enumerate().map(|(n, (prefab, count, entity, components))| {
            format!("{{ prefab: p{prefab}, name: x{n}, count: {count}, entities: {{ {entity}: {{ {components} }} }} }},")
        });
        format!("{{ instances: [{}] }}", String::from_iter(instances))
    })
}

/// Loads each scene into a real world, whose store has its own check of ownership.
fn check_loadable(files: Vec<(String, String)>) {
    let mut problems = Vec::new();
    let packages = packages_of(&files, &mut problems);
    let runtime = crate::Loader::default()
        .load(packages.into_iter().map(crate::Candidate::data).collect(), &mut problems);
    let Ok(scene) = runtime.prefabs.scenes.find("yard") else {
        return assert!(problems.iter().any(Problem::is_error));
    };
    let ticket = runtime.load_scene(scene.clone(), wardian_store::Sector(1), None);
    runtime.finish_sector_changes();
    assert!(matches!(*ticket.lock(), crate::Progress::Done(_)), "{ticket:?}");
    assert_eq!(runtime.image().entities().count(), scene.entities);
    runtime.discard_sector(wardian_store::Sector(1));
    runtime.finish_sector_changes();
    assert_eq!(runtime.store.entity_count(), 0);
}

fn any_json() -> impl Strategy<Value = Json> {
    let scalar = prop_oneof![
        any::<Option<bool>>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        vec(any::<char>(), 0..6).prop_map(|chars| String::from_iter(chars).into()),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Json::from),
            vec((".{0,4}", inner), 0..4).prop_map(Json::from_iter)
        ]
    })
}

fn check_sound(loaded: &Loaded) {
    for problem in &loaded.problems {
        assert!(
            !problem.message.is_empty() && !problem.to_string().contains(char::is_control),
            "{problem:?}"
        );
        if let Some(Excerpt { text, range, .. }) = &problem.excerpt {
            assert!(text.get(range.clone()).is_some() && !text.contains(char::is_control), "{problem:?}");
        }
    }
    for prefab in loaded.prefabs.iter() {
        let mut size = prefab.entities.len();
        for component in prefab.entities.iter().flat_map(|entity| &entity.components) {
            loaded.components[component.component].validate_row(&component.row).unwrap();
            for link in component.links.iter().flat_map(|links| &links.targets) {
                match link {
                    Link::Sibling(index) => assert!(*index < prefab.entities.len()),
                    Link::Entity(_) => unreachable!("only scenes have these"),
                    Link::Instance(id) => size += loaded.prefabs.get(*id).unwrap().instance_size,
                }
            }
        }
        assert_eq!(size, prefab.instance_size);
        assert!(loaded.root(&prefab.name).is_object() && prefab.sources(&loaded.components).is_object());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_prefabs_are_handled(text in damaged(
        "{ \"entities\": { root: { Health: { max = 9.5 }, /* é */\n \
         Holder: { friends: ['this:a', 0,] } }, a: { Odd: { x: \"\\u00e9\" } } } }"
    )) {
        check_sound(&load(&[(HEALTH.0, HEALTH.1.into()), ("health/prefabs/a.prefab", text)], false));
    }

    #[test]
    fn damaged_scenes_are_handled(text in damaged(
        "{ \"instances\": [{ prefab: a, name: 'é', count: 1, entity: { Holder: { item: b } } }, // x\n \
         { prefab: 'health:a', name: b, entities: { root: { Health: { max = 9.5 }, Odd: {} } } }] }"
    )) {
        let files = [(HEALTH.0, HEALTH.1.into()), ("health/prefabs/a.prefab", "{}".into()), ("health/scenes/a.scene", text)];
        let loaded = load(&files, false);
        check_sound(&loaded);
        assert_eq!(loaded.prefabs.scenes.find("a").is_err(), loaded.problems.iter().any(Problem::is_error));
    }

    #[test]
    fn tangled_scenes_load_or_are_reported(last in tangled_prefab(), scene in tangled_scene()) {
        let sound = [
            "{ entities: { root: {}, a: {} } }",
            "{ entities: { root: { Holder: { item: a, friend: p0 } }, a: { Odd: { x: 1 } } } }",
            "{ entities: { root: {}, a: { Holder: { item: root } } } }",
        ];
        let mut files = series(4, |n| sound.get(n).map_or(last.clone(), |text| text.to_string()));
        files.push(file("pets/scenes/yard.scene", &scene));
        check_loadable(files);
    }

    #[test]
    fn damaged_redirects_are_handled(text in damaged("// é\nhealth:a, /* x */")) {
        let files = [(HEALTH.0, HEALTH.1.into()), ("health/prefabs/a.prefab", "{}".into()), ("health/prefabs/b.redirect", text)];
        let loaded = load(&files, false);
        check_sound(&loaded);
        assert_eq!(loaded.prefabs.lookup("b", None).is_some(), loaded.problems.is_empty());
    }

    #[test]
    fn damaged_manifests_are_handled(
        toml in damaged(format!("{}[access]\nread = ['a:*']\n[dependencies]\nb = {{ version = '^1' }}", HEALTH.1)),
        json in damaged("{ id: b, version: '1.0.0-SNAPSHOT', dependencies: [{ id: c, minVersion: '0.1.0' }] }"),
    ) {
        check_sound(&load(&[(HEALTH.0, toml), ("b/module.txt", json)], true));
    }

    #[test]
    fn damaged_policies_are_handled(text in damaged(
        "order = ['pets']\nworld.limits.time = '1.5 s'\n[modules.pets]\nversion = '^1'\nlimits.nesting = 3\n\
         allow = { write = ['health:*'], despawn = true }\ndisable = ['prefabs/é.prefab', 'pets:f']\n\
         [resources.'health:Sky']\nrain = 0.3"
    )) {
        match Policy::from_text("policy.toml", text) {
            Ok(policy) => check_sound(&load_under(&policy, &[HEALTH, PETS, (CAT, "{ Health: {} }")])),
            Err(error) => assert!(error.to_string().contains("policy.toml")),
        }
    }

    #[test]
    fn damaged_scenarios_are_handled(text in damaged(
        "{ a: [{ spawn: cat, as: a, with: { Holder: { friends: [] } }, count: 2 }, { tick: 1, dt: 0.5 }, \
         { set: { a: { Health: null, Name: { value: 'é' } } } }, { disable: { a: [Name] } }, \
         { find: { Holder: { item: null } }, count: 2 }, { despawn: [a] }, { expect: { a: null } }] }"
    )) {
        struct Fixed(crate::Runtime);
        impl crate::scenario::Venue for Fixed {
            fn runtime(&self) -> &crate::Runtime {
                &self.0
            }

            fn load(&mut self, _: Option<&std::path::Path>) -> Result<(), LoadError> {
                Ok(())
            }
        }
        let packages = packages_of(&[HEALTH, PETS, (CAT, "{ Health: {} }")], &mut Vec::new());
        let candidates = packages.into_iter().map(crate::Candidate::data).collect();
        let mut stage = Fixed(crate::Loader::default().load(candidates, &mut Vec::new()));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let problems = match crate::scenario::Scenarios::read(file.path()) {
            Ok(all) => (0..all.names().count()).flat_map(|at| all.play(at, "pets", &mut stage).problems).collect(),
            Err(error) => error.problems().to_vec(),
        };
        assert!(problems.iter().all(|problem| problem.line.is_some()), "{problems:?}");
    }

    #[test]
    fn damaged_wasm_files_are_handled(bytes in damaged(packages::pets().pack(None))) {
        let mut problems = Vec::new();
        let package = Package::from_wasm("pets.wasm", bytes, &mut problems);
        assert_eq!(package.is_none(), problems.iter().any(Problem::is_error));
        check_sound(&Loaded::new(package.into_iter().collect(), Vec::new(), false, problems));
    }

    #[test]
    fn tangled_prefabs_resolve_or_are_reported(texts in vec(tangled_prefab(), 5), ignore_missing: bool) {
        let mut files = series(4, |n| texts[n].clone());
        files.extend([module("z", &["pets"]), file("z/deltas/pets/prefabs/p3.prefab", &texts[4])]);
        let loaded = load(&files, ignore_missing);
        check_sound(&loaded);
        let explains = |problem: &Problem| problem.is_error() || problem.message.contains("is left out");
        assert!(loaded.prefabs.len() == 4 || loaded.problems.iter().any(explains));
    }

    #[test]
    fn strict_json_means_what_it_does_elsewhere(value in any_json()) {
        let root = json!({ "Odd": { "x": value } });
        assert_eq!(check_cat(&format!("{root:#}"), &["`Odd`"]).root("cat"), root);
    }
}
