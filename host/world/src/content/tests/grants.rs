//! No file of a module does what its code could not.

use super::*;

const BANK: &str = "module = { name = 'bank', version = '1.0.0' }
    [components]
    Gold = { fields.coins = 'u32' }
    Key = { public = 'none' }
    Paint = { public = 'write', fields.shade = 'u8' }
    Box = { public = 'write', fields.item = 'owned-entity' }";
const SLY: &str = "module = { name = 'sly', version = '1.0.0' }
    dependencies.bank = '1'
    components = { Hook = { fields = { held = 'owned-entity', seen = 'entity' } }, Secret.public = 'none' }
    [access]\n";
const PREFABS: [(&str, &str); 7] = [
    ("bank/prefabs/coin.prefab", "{ entity: { Gold: { coins: 1 } } }"),
    ("bank/prefabs/penny.prefab", "{ inherit: coin }"),
    ("bank/prefabs/key.prefab", "{ entity: { Key: {} } }"),
    ("bank/prefabs/safe.prefab", "{ entity: { Box: { item: key } } }"),
    ("bank/prefabs/vault.prefab", "{ entity: { Box: { item: safe } } }"),
    ("bank/prefabs/wall.prefab", "{ entities: { root: { Paint: {} }, door: { Paint: {} } } }"),
    ("bank/prefabs/fence.prefab", "{ inherit: wall }"),
];
const OWN: &str = "sly/prefabs/own.prefab";
const SCENE: &str = "sly/scenes/heist.scene";
const COIN_DELTA: &str = "sly/deltas/bank/prefabs/coin.prefab";
const WALL_DELTA: &str = "sly/deltas/bank/prefabs/wall.prefab";
const FENCE_DELTA: &str = "sly/deltas/bank/prefabs/fence.prefab";
const NO_GOLD: &str = "`sly` may not write `bank:Gold`, since its owner makes it `public = \"read\"`";
const ALL: &str = "write = ['*']\nspawn = ['*']";
const PATCH: &str = "spawn = ['*']\npatch = ['bank:*']";
const MAY_PATCH: &str = "modules.sly.allow.patch = ['bank:*']";

/// `bank` and `sly`, which has `access` from line 5 of its manifest.
#[track_caller]
fn under(policy: &str, access: &str, files: &[(&str, &str)], expected: &[&str]) -> Loaded {
    let manifest = format!("{SLY}{access}");
    let manifests = [("bank/module.toml", BANK), ("sly/module.toml", &manifest)];
    let loaded = check_under(policy, &[&manifests, &PREFABS[..], files].concat(), expected);
    for error in loaded.problems.iter().filter(|problem| problem.is_error()) {
        assert_eq!(error.module.as_deref(), error.file.split('/').next(), "{error}");
    }
    loaded
}

#[track_caller]
fn sly(access: &str, files: &[(&str, &str)], expected: &[&str]) -> Loaded {
    under("", access, files, expected)
}

#[test]
fn a_need_that_the_owner_does_not_allow_fails_at_its_line_and_gives_the_line_to_add() {
    let access = "read = ['bank:Gold']\nwrite = ['bank:Paint',\n'Bank:gold']";
    let help = "add `allow = { write = [\"bank:Gold\"] }` under `[modules.sly]` in `policy.toml`";
    sly(access, &[], &[&format!("error: sly/module.toml:7: {NO_GOLD}; …{help}")]);
    under("modules.sly.allow.write = ['bank:Gold']", access, &[], &[]);
    sly("read = ['bank:Key']", &[], &["error: sly/module.toml:5: …read `bank:Key`…`public = \"none\"`"]);
    sly("spawn = ['bank:vault']", &[], &["error: sly/module.toml:5: …spawn `bank:vault`…holds `bank:Key`"]);
}

#[test]
fn a_need_for_an_event_is_checked_against_its_owner() {
    let event = |name: &str, public: &str| {
        let mut event = abi::Schema::plain(name, abi::SchemaKind::Event, &[]);
        event.attributes.push(("public".into(), public.into()));
        event
    };
    let access = "listen = ['bank:Rob', 'bank:Gold']\nsend = ['bank:Rob', 'bank:Pay']\nread = ['bank:Pay']";
    let mut problems = Vec::new();
    let files = [("bank/module.toml", BANK), ("sly/module.toml", &format!("{SLY}{access}"))];
    let declared = vec![event("bank:Rob", "listen"), event("bank:Pay", "intercept")];
    Loaded::new(packages_of(&files, &mut problems), declared, false, problems).expect(&[
        "warning: sly/module.toml:7: there is no component `bank:Pay`; it is an event",
        "warning: sly/module.toml:5: there is no event `bank:Gold`; it is a component",
        "error: sly/module.toml:6: `sly` may not send `bank:Rob`…`public = \"listen\"`",
    ]);
}

#[test]
fn what_only_the_operator_gives_fails_the_load_until_the_policy_allows_or_denies_it() {
    for line in [
        "despawn = true",
        "sectors = true",
        "shutdown = true",
        "patch = [\"bank:coin\"]",
        "replace = [\"*\"]",
    ] {
        sly(
            line,
            &[],
            &[&format!("error: sly/module.toml:5: …operator's permission…`allow = {{ {line} }}`")],
        );
        under(&format!("modules.sly.allow = {{ {line} }}"), line, &[], &[]);
        under(&format!("defaults.allow = {{ {line} }}"), line, &[], &[]);
        under(&format!("modules.sly.deny = {{ {line} }}"), line, &[], &[]);
        under(&format!("modules.bank.allow = {{ {line} }}"), line, &[], &["error: sly/module.toml:5"]);
    }
    // The operator may give just a part of what a pattern asks for.
    under("modules.sly.allow.patch = ['bank:coin']", "patch = true", &[], &[]);
    under(
        "modules.sly.allow.patch = ['bank:coin']",
        "patch = ['bank:key']",
        &[],
        &["may not patch `bank:key`"],
    );
}

#[test]
fn patterns_denials_and_absent_modules_fail_no_load() {
    sly(
        "write = ['bank:*', '*', '@shiny', 'mint:Press']\nspawn = ['bank:*']\npatch = ['mint:press']",
        &[],
        &[],
    );
    under("modules.sly.deny.read = ['bank:*']", "write = ['bank:Gold', 'bank:Paint']", &[], &[]);
}

#[test]
fn a_name_that_means_nothing_gets_a_warning_with_a_suggestion() {
    let alias = [("bank/prefabs/cent.redirect", "penny")];
    let access = "read = ['bank:Golt', 'bnak:Gold']\nspawn = ['bank:coins', 'bank:cent']";
    under(
        "\nmodules.sly.deny.write = ['bank:Pain']",
        access,
        &alias,
        &[
            "warning: sly/module.toml:5: there is no component `bank:Golt`; did you mean `bank:Gold`?",
            "warning: sly/module.toml:5: no module `bnak` is loaded; did you mean `bank:Gold`?",
            "warning: sly/module.toml:6: there is no prefab `bank:coins`; did you mean `bank:coin`?",
            "warning: sly/module.toml:6: `bank:cent` is a redirect…write `bank:penny`",
            "warning: policy.toml:2: there is no component `bank:Pain`; did you mean `bank:Paint`?",
        ],
    );
}

#[test]
fn setting_adding_or_dropping_a_component_needs_write_in_every_kind_of_file() {
    let cases = [
        (OWN, "{ entity: {\nGold: { coins: 9 } } }"),
        (OWN, "{ entities: { root: {}, purse: {\nGold: {} } } }"),
        (OWN, "{\n'bank:GoldComponent': {} }"),
        (OWN, "{ inherit: coin, entity: {\nGold: null } }"),
        (OWN, "{ parent: coin, removedComponents: [\nGold] }"),
        (COIN_DELTA, "{\nGold: { coins: 9 } }"),
        (COIN_DELTA, "{ entity: {\nGold: null } }"),
        (WALL_DELTA, "{\nGold: {} }"),
        ("sly/overrides/bank/prefabs/wall.prefab", "{\nGold: {} }"),
        (SCENE, "{ instances: [{ prefab: coin, entity: {\nGold: { coins: 9 } } }] }"),
        (SCENE, "{ instances: [{ prefab: coin, entity: {\nGold: null } }] }"),
    ];
    for (path, text) in cases {
        let loaded = sly(ALL, &[(path, text)], &[&format!("error: {path}:2: {NO_GOLD}")]);
        assert_eq!(loaded.root("bank:coin"), json!({ "bank:Gold": { "coins": 1 } }));
        assert_eq!(loaded.prefabs.scenes.iter().count(), 0);
        under("modules.sly.allow.write = ['bank:Gold']", ALL, &[(path, text)], &[]);
    }
}

#[test]
fn a_writable_component_must_still_be_asked_for_and_not_denied() {
    let painted = [(OWN, "{ Paint: {}, Name: {}, Hook: {} }")];
    sly(
        "read = ['bank:Paint']",
        &painted,
        &["add `write = [\"bank:Paint\"]` to `[access]` in `sly/module.toml`"],
    );
    sly("write = ['bank:Paint']", &painted, &[]);
    under("defaults.deny.write = ['bank:Paint']", ALL, &painted, &["error: …since the policy denies it"]);
}

#[test]
fn an_undeclared_component_needs_no_grant_until_its_owner_loads() {
    let (own, mint) = (
        (OWN, "{ 'mint:Press': {} }"),
        "module = { name = 'mint', version = '1.0.0' }\ncomponents.Press = {}",
    );
    sly("", &[own], &["warning: …kept as untyped data"]);
    sly(
        "",
        &[own, ("mint/module.toml", mint)],
        &["error: sly/prefabs/own.prefab:1: …may not write `mint:Press`"],
    );
}

#[test]
fn patch_lifts_write_only_for_the_prefabs_that_it_names() {
    let (policy, gold) = ("modules.sly.allow.patch = ['bank:coin']", "{ Gold: { coins: 9 } }");
    assert_eq!(under(policy, PATCH, &[(COIN_DELTA, gold)], &[]).root("penny")["bank:Gold"]["coins"], 9);
    under(policy, PATCH, &[(WALL_DELTA, gold)], &[NO_GOLD]);
    under(policy, PATCH, &[(OWN, gold)], &[NO_GOLD]);
    under(policy, "", &[(COIN_DELTA, gold)], &[NO_GOLD]);
    let denied = format!("{policy}\nmodules.sly.deny.write = ['bank:Gold']");
    under(&denied, PATCH, &[(COIN_DELTA, gold)], &["the policy denies it"]);
}

#[test]
fn inheriting_including_or_placing_a_prefab_needs_spawn() {
    let cases = [
        (OWN, "{\ninherit: 'X' }"),
        (OWN, "{\nparent: 'X' }"),
        (OWN, "{ entity: { Hook: {\nheld: 'X' } } }"),
        (OWN, "{ entity: { Hook: {\nseen: 'X' } } }"),
        (WALL_DELTA, "{ entity: { Hook: {\nheld: 'X' } } }"),
        (SCENE, "{ instances: [{\nprefab: 'X' }] }"),
        (SCENE, "{ instances: [{ prefab: blank, entity: { Hook: {\nheld: 'X' } } }] }"),
    ];
    for (path, text) in cases {
        let check = |policy, access, name, expected: Option<&str>| {
            let expected = expected.map(|why| format!("error: {path}:2: `sly` may not spawn {why}"));
            let files = [(path, &*text.replace('X', name)), ("sly/prefabs/blank.prefab", "{}")];
            let loaded = under(policy, access, &files, &Vec::from_iter(expected.as_deref()));
            let is_there = match path {
                SCENE => loaded.prefabs.scenes.find("heist").is_ok(),
                _ => loaded.prefabs.find(if path == OWN { "own" } else { "fence" }, None).is_ok(),
            };
            assert_eq!(is_there, expected.is_none(), "{text}");
        };
        check("", "", "coin", Some("`bank:coin`…add `spawn = [\"bank:coin\"]`"));
        check("", "spawn = ['bank:coin']", "coin", None);
        check("", ALL, "key", Some("`bank:key`, since it holds `bank:Key`"));
        // The key is two includes down.
        check("", ALL, "vault", Some("`bank:vault`, since it holds `bank:Key`"));
        check("modules.sly.allow.spawn = ['bank:vault']", "", "vault", None);
    }
}

#[test]
fn a_redirect_gives_no_right_over_its_target() {
    let files = [("sly/prefabs/mine.redirect", "bank:key"), (OWN, "{ inherit: 'sly:mine' }")];
    sly(ALL, &files, &["error: sly/prefabs/own.prefab:1: `sly` may not spawn `bank:key`"]);
    // An accomplice aims the delta at its author's own prefab.
    let files = [
        ("bank/prefabs/back.redirect", "sly:own"),
        (OWN, "{}"),
        ("sly/deltas/bank/prefabs/back.prefab", "{ Gold: {} }"),
    ];
    sly(ALL, &files, &[NO_GOLD]);
}

#[test]
fn a_parent_that_is_left_out_is_still_guarded() {
    let manifest = format!("{SLY}{ALL}");
    let files = [
        ("bank/module.toml", BANK),
        ("bank/prefabs/lost.prefab", "{ inherit: 'mint:gone' }"),
        ("bank/prefabs/key.prefab", "{ entity: { Key: {}, Box: { item: lost } } }"),
        ("sly/module.toml", &manifest),
        (OWN, "{ inherit: key, entity: { Box: { item: null } } }"),
    ];
    let loaded = load(&files, true).expect(&["warning", "warning", "error: …may not spawn `bank:key`"]);
    assert_eq!(loaded.names(), [""; 0]);
}

#[test]
fn an_override_needs_write_on_all_that_it_undoes() {
    let [coin, penny, wall, fence] =
        ["coin", "penny", "wall", "fence"].map(|name| format!("sly/overrides/bank/prefabs/{name}.prefab"));
    let undone = format!("takes from `bank/prefabs/coin.prefab`, but {NO_GOLD}");
    sly(ALL, &[(&coin, "{}")], &[&format!("error: {coin}:1: this changes what `bank:coin` {undone}")]);
    sly(ALL, &[(&penny, "{}")], &[&format!("error: {penny}:1: this changes what `bank:penny` {undone}")]);
    sly(ALL, &[(&penny, "{ inherit: coin, entity: { Paint: {} } }"), (&wall, "{}"), (&fence, "{}")], &[]);
    assert_eq!(under(MAY_PATCH, PATCH, &[(&coin, "{}")], &[]).root("penny"), json!({}));
}

#[test]
fn a_new_parent_needs_write_on_all_that_it_brings_and_takes_away() {
    let penny = "sly/deltas/bank/prefabs/penny.prefab";
    sly(ALL, &[(FENCE_DELTA, "{\ninherit: coin }")], &[&format!("{FENCE_DELTA}:2: …{NO_GOLD}")]);
    sly(ALL, &[(penny, "{\ninherit: wall }")], &[&format!("{penny}:2: …{NO_GOLD}")]);
    let between = [(OWN, "{ inherit: coin, entity: { Hook: {} } }"), (penny, "{ inherit: own }")];
    assert_eq!(sly(ALL, &between, &[]).root("penny")["bank:Gold"]["coins"], 1);
}

#[test]
fn changing_the_root_or_whether_instances_are_saved_needs_patch() {
    let cases: [(&[_], _); 4] = [
        (&[(FENCE_DELTA, "{\npersisted: false }")], "persisted"),
        (&[(FENCE_DELTA, "{ entities: { decoy: {} },\nroot: decoy }")], "root"),
        (&[(FENCE_DELTA, "{\ninherit: own }"), (OWN, "{ inherit: wall, persisted: false }")], "persisted"),
        (&[("sly/overrides/bank/prefabs/fence.prefab", "{ inherit: wall,\nroot: door }")], "root"),
    ];
    for (files, key) in cases {
        sly(
            ALL,
            files,
            &[&format!("{}:2: this changes `{key}`, but `sly` may not patch `bank:fence`", files[0].0)],
        );
        under(MAY_PATCH, PATCH, files, &[]);
    }
    sly("", &[(FENCE_DELTA, "{ persisted: true, root: Root, entity: {} }")], &[]);
}

#[test]
fn a_patch_owns_only_the_entities_that_it_adds() {
    let cases: [(&[_], _); 4] = [
        (&[(WALL_DELTA, "{ entity: { Hook: {\nheld: door } } }")], "door"),
        (&[(WALL_DELTA, "{ entities: { hand: { Hook: {\nheld: 'this:root' } } } }")], "root"),
        (
            &[(
                "sly/overrides/bank/prefabs/fence.prefab",
                "{ inherit: wall, entity: { Hook: {\nheld: door } } }",
            )],
            "door",
        ),
        (
            &[
                (FENCE_DELTA, "{\ninherit: own }"),
                (OWN, "{ inherit: wall, entity: { Hook: { held: door } } }"),
            ],
            "door",
        ),
    ];
    for (files, entity) in cases {
        sly(
            ALL,
            files,
            &[&format!(
                "{}:2: this gives the entity `{entity}` an owner, but `sly` may not patch",
                files[0].0
            )],
        );
        under(MAY_PATCH, PATCH, files, &[]);
    }
    sly(
        "",
        &[(WALL_DELTA, "{ entities: { root: { Hook: { held: bell, seen: door } }, bell: { Name: {} } } }")],
        &[],
    );
}

#[test]
fn a_scene_gives_an_owner_only_through_a_component_that_it_may_write() {
    let scene = |component| {
        format!(
            "{{ instances: [{{ prefab: coin, name: loot }}, {{ prefab: wall, entity: {{ {component} }} }}] }}"
        )
    };
    sly("spawn = ['*']", &[(SCENE, &scene("Box: { item: loot }"))], &["may not write `bank:Box`"]);
    sly("spawn = ['bank:wall']", &[(SCENE, &scene("Hook: { held: loot }"))], &["may not spawn `bank:coin`"]);
    sly("spawn = ['*']", &[(SCENE, &scene("Hook: { held: loot }"))], &[]);
}

#[test]
fn a_patch_gets_no_other_module_refused() {
    let (manifest, heir) = (module("zoo", &["bank"]), ("zoo/prefabs/pen.prefab", "{ inherit: fence }"));
    let zoo = [(&*manifest.0, &*manifest.1), heir];
    let refused = ["error: sly/…`sly` may not"];
    let cases: [(&[_], &[_]); 7] = [
        (&[(WALL_DELTA, "{ Secret: {} }")], &[]),
        (&[(WALL_DELTA, "{ inherit: own }"), (OWN, "{ Secret: {} }")], &[]),
        (&[(WALL_DELTA, "{ entity: { Box: { item: own } } }"), (OWN, "{ Secret: {} }")], &[]),
        (&[(WALL_DELTA, "{ Key: {} }")], &refused),
        (&[(WALL_DELTA, "{ entity: { Hook: { held: key } } }")], &refused),
        (&[(WALL_DELTA, "{ entity: { Hook: { held: own } } }"), (OWN, "{ inherit: vault }")], &refused),
        (&[(WALL_DELTA, "{ inherit: safe }")], &refused),
    ];
    for (files, expected) in cases {
        sly(ALL, &[files, &zoo].concat(), expected);
    }
    let apart = [zoo[0], ("zoo/overrides/bank/prefabs/fence.prefab", "{}"), (WALL_DELTA, "{ Secret: {} }")];
    assert_eq!(sly("", &apart, &[]).root("fence"), json!({}));
}

#[test]
fn only_an_author_entrusts_a_prefab_to_a_module() {
    let trustees = |files: &[(&str, &str)]| {
        let loaded = sly(ALL, files, &[]);
        ["bank", "sly"].map(|module| loaded.prefab("fence").is_entrusted_to(module))
    };
    assert_eq!(trustees(&[(WALL_DELTA, "{ Hook: {} }")]), [true, false]);
    assert_eq!(trustees(&[(WALL_DELTA, "{ inherit: own }"), (OWN, "{ Hook: {} }")]), [true, false]);
    assert_eq!(
        trustees(&[("sly/overrides/bank/prefabs/wall.prefab", "{ Hook: {}, Paint: {} }")]),
        [true, false]
    );
}

#[test]
fn a_terasology_manifest_asks_for_what_its_prefabs_use_and_gets_no_more_than_owners_allow() {
    let old = ("old/module.txt", "{ id: old, dependencies: [{ id: bank }] }");
    let delta = "old/deltas/bank/prefabs/coin.prefab";
    sly("", &[old, ("old/prefabs/a.prefab", "{ parent: coin, Paint: {} }")], &[]);
    sly("", &[old, ("old/prefabs/a.prefab", "{ parent: key }")], &["`old` may not spawn `bank:key`"]);
    sly("", &[old, (delta, "{ Gold: { coins: 9 } }")], &["`old` may not write `bank:Gold`"]);
    under("modules.old.allow.patch = true", "", &[old, (delta, "{ Gold: { coins: 9 } }")], &[]);
}

#[test]
fn nothing_resolves_to_the_placeholder_of_an_unloaded_type() {
    let manifest = format!("{SLY}read = ['bank:Vacant']");
    let files = [
        ("bank/module.toml", BANK),
        ("sly/module.toml", &manifest),
        (OWN, "{ Vacant: {}, '-:Vacant': {}, Vacan: {} }"),
    ];
    let kinds = [abi::SchemaKind::Component, abi::SchemaKind::Component, abi::SchemaKind::Event];
    let vacant = kinds.map(|kind| abi::Schema::plain("-:Vacant", kind, &[])).into();
    let mut problems = Vec::new();
    let loaded = Loaded::new(packages_of(&files, &mut problems), vacant, false, problems);
    assert_eq!(loaded.root("own"), json!({ "Vacant": {}, "-:Vacant": {}, "Vacan": {} }));
    let helps: Vec<_> = loaded.problems.iter().map(|problem| (problem.is_error(), &problem.help)).collect();
    assert_eq!(helps, [(false, &None); 4]);
}

#[test]
fn a_default_cannot_own_an_entity_at_any_depth() {
    let declare = |type_: &str, default: &[u8], in_record: bool| {
        let mut declared = schema("Trap", &[("bait", type_)]);
        declared.fields[0].default = default.into();
        if in_record {
            let members = std::mem::replace(&mut declared.fields, members(&[("all", "list<Part>")]));
            let kind = abi::DefinitionKind::Record as u32;
            declared.definitions.push(abi::Definition {
                name: "Part".into(),
                kind,
                members,
                doc: String::new(),
            });
        }
        Schema::new("sly", declared).err().map(|why| why.problem)
    };
    let owning: [(_, &[u8]); 4] = [
        ("owned-entity", &[7]),
        ("option<owned-entity>", &[1, 7]),
        ("list<owned-entity>", &[2, 0, 7]),
        ("map<u8, owned-entity>", &[1, 3, 7]),
    ];
    for in_record in [false, true] {
        for (type_, default) in owning {
            assert!(declare(type_, default, in_record).unwrap().contains("field `bait` owns an entity"));
        }
        assert_eq!(
            [declare("owned-entity", &[0], in_record), declare("entity", &[7], in_record)],
            [None, None]
        );
    }
}
