//! What the operator's policy says, from a file or from code.

use serde_json::json;
use sha2::{Digest, Sha256};
use wardian::{Builder, Grant, Host, Policy, Rules};

use crate::bank::policy;
use crate::reload::data;
use crate::{assert_has, manifest};

fn offered(files: &[Vec<u8>]) -> Builder {
    (0..).zip(files).fold(Host::builder(), |all, (n, wasm)| all.load_bytes(format!("{n}.wasm"), wasm.clone()))
}

fn versioned(name: &str, version: &str) -> Vec<u8> {
    let files = [("module.toml".into(), manifest(name, &[]).replace("1.0.0", version).into_bytes())];
    wardian_world::content::Package::from_files(name, files.into(), &mut Vec::new()).unwrap().pack(None)
}

fn loaded(builder: Builder) -> Vec<String> {
    let modules = builder.build().unwrap().modules();
    modules.into_iter().map(|module| format!("{} {}", module.name, module.version)).collect()
}

#[test]
fn two_files_of_one_module_are_an_error_until_the_policy_picks_one() {
    let a = data("a", &[], "b = '^2'", &[]);
    let error = offered(&[a.clone(), versioned("b", "1.4.0")]).build().err().unwrap();
    ["^2", "1.4.0"].into_iter().for_each(|words| assert_has(&error, words));

    let files = [a, versioned("b", "2.1.0"), versioned("b", "2.3.0")];
    let error = offered(&files).build().err().unwrap();
    assert_has(&error, "`1.wasm` (version 2.1.0) and `2.wasm` (version 2.3.0)");
    assert_has(&error, "version = \"=2.3.0\"");

    let under = |text: &str| offered(&files).policy(policy(text));
    assert_eq!(loaded(under("modules.b.version = '~2.1'")), ["b 2.1.0", "a 1.0.0"]);
    let hash: String = Sha256::digest(&files[2]).iter().map(|byte| format!("{byte:02X}")).collect();
    assert_eq!(loaded(under(&format!("modules.B.sha256 = '{hash}'"))), ["b 2.3.0", "a 1.0.0"]);
    assert_has(under("modules.b.version = '3'").build().err().unwrap(), "the policy expects `b` ^3");
    let other = format!("modules.a.sha256 = '{hash}'\nmodules.b.version = '~2.1'");
    assert_has(under(&other).build().err().unwrap(), "the policy expects `a` to have the SHA-256");
}

#[test]
fn the_order_yields_to_dependencies() {
    let files = [data("a", &[], "", &[]), data("b", &[], "", &[]), data("c", &["b"], "", &[])];
    let order = |names| loaded(offered(&files).policy(policy(&format!("order = {names}")))).join(" ");
    assert_eq!(order("['b']"), "b 1.0.0 a 1.0.0 c 1.0.0");
    assert_eq!(order("['c', 'a', 'b']"), "b 1.0.0 c 1.0.0 a 1.0.0");
}

#[test]
fn a_file_and_code_say_the_same() {
    let rest =
        "[components.Size]\nfields.value = 'u8'\n[components.Sky]\nresource = true\nfields.rain = 'f32'";
    let patch = |size| ("deltas/base/prefabs/rock.prefab", size);
    let files = [
        data("base", &[], rest, &[("prefabs/rock.prefab", "{ Size: { value: 1 } }")]),
        data("big", &["base"], "", &[patch("{ Size: { value: 9 } }")]),
        data("bigger", &["base"], "", &[patch("{ Size: { value: 99 } }")]),
    ];
    let text = "order = ['base', 'bigger']\n[defaults]\nlimits.memory = '1.5 MiB'\n\
        [modules.big]\nallow.write = ['base:Size']\nlimits = { memory = '2MB', time = '0.5 s' }\n\
        [modules.bigger]\ndisable = ['deltas/base/prefabs/rock.prefab']\n[resources.'base:Sky']\nrain = 0.25";
    let big = Rules::default().allow(Grant::Write, "base:Size").limits(|limits| {
        (limits.memory, limits.time) = (2_000_000, std::time::Duration::from_millis(500));
    });
    let in_code = (Policy::default().order(["base", "bigger"]))
        .defaults(Rules::default().limits(|limits| limits.memory = 3 << 19))
        .and_then(|all| all.module("big", big))
        .and_then(|all| all.module("bigger", Rules::default().disable("deltas/base/prefabs/rock.prefab")))
        .and_then(|all| all.resource("base:Sky", json!({ "rain": 0.25 })))
        .unwrap();
    let utf16 = format!("\u{feff}{}", text.replace('\n', "\r\n").replace("limits", "Limits"));
    let utf16 = Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes));

    for policy in [policy(text), Policy::from_text("policy.toml", utf16).unwrap(), in_code] {
        let limits = ["big", "bigger"].map(|name| policy.limits_for(name, &Default::default()));
        assert_eq!(
            (limits[0].memory, limits[0].time.as_millis(), limits[1].memory),
            (2_000_000, 500, 3 << 19)
        );
        let host = offered(&files).policy(policy).build().unwrap();
        host.world().spawn_prefab("rock").unwrap();
        assert_eq!(host.world().dump()[0]["components"]["base:Size"]["value"], 9);
        assert_eq!(host.world().dump_resources(), json!({ "base:Sky": { "rain": 0.25 } }));
        assert_eq!(host.modules()[1].name, "bigger");
    }
}

#[test]
fn a_mistake_is_an_error_at_its_line() {
    let cases = [
        ("[module.pets]", "`modules`"),
        ("defaults.limits.memroy = 1", "did you mean `memory`?"),
        ("defaults.memory = 1", "a limit goes inside `limits`"),
        ("modules.pets.despawn = true", "a grant goes inside `allow` or `deny`"),
        ("defaults.order = []", "`order` goes at the top"),
        ("defaults.limits.time = 250", "a time such as"),
        ("defaults.limits.memory = '1,5 MiB'", "a size such as"),
        ("defaults.limits.entities = -1", "a whole number"),
        ("defaults.limits.entities = 1.5", "a whole number"),
        ("defaults.limits.nesting = 65", "expected at most 64 for `nesting`"),
        ("modules.pets.allow.write = ['Gold']", "`Gold`"),
        ("modules.pets.sha256 = 'abc'", "64"),
        ("modules.pets.version = 'new'", "expected versions such as"),
        ("modules.pets.disable = ['other:tick']", "pets:function"),
        ("order = ['a', 'A']", "in `order` twice"),
        ("resources.Sky.rain = 1", "a resource's full name"),
    ];
    for (line, words) in cases {
        let error = Policy::from_text("policy.toml", format!("# The first line.\n{line}")).unwrap_err();
        ["policy.toml:2", words].into_iter().for_each(|words| assert_has(&error, words));
    }
    assert_has(
        Policy::default().module("pets", Rules::default().allow(Grant::Read, "x")).unwrap_err(),
        "`x`",
    );
}

#[test]
fn a_name_that_matches_nothing_gets_a_warning() {
    let rules = policy("modules.pest.limits.entities = 1");
    let host = offered(&[data("pets", &[], "", &[])]).policy(rules).build().unwrap();
    assert_has(&host.problems()[0], "did you mean `pets`?");
}

#[test]
fn each_limit_on_files_and_types_holds_for_one_module_at_its_value_and_just_past_it() {
    let files = [
        ("prefabs/a.prefab", "{ entities: { root: { A: { x: [[[[1]]]] } }, b: {}, c: {} } }"),
        ("prefabs/b.prefab", "{ inherit: a }"),
        ("prefabs/c.prefab", "{ inherit: b }"),
    ];
    let rest = "[components]\nA.fields = { x = 'list<list<list<list<u8>>>>', y = 'u8', z = 'u8' }\nB = {}";
    let module = |name| data(name, &[], rest, &files);
    let deep = data("mine", &[], "[components.A]\nfields.x = 'list<map<u8, option<u8>>>'", &[]);
    let cases = [
        ("module_file", module("mine"), module("mine").len()),
        ("manifest_file", module("mine"), manifest("mine", &[]).len() + rest.len()),
        ("prefab_file", module("mine"), files[0].1.len()),
        ("nesting", module("mine"), 8),
        ("nesting", deep, 3),
        ("inheritance", module("mine"), 2),
        ("prefab_entities", module("mine"), 3),
        ("types", module("mine"), 2),
        ("fields", module("mine"), 3),
    ];
    for (key, mine, needed) in cases {
        let under = |limit| {
            let rules = policy(&format!("modules.mine.limits.{key} = {limit}"));
            offered(&[mine.clone(), module("others")]).policy(rules)
        };
        assert_eq!(loaded(under(needed)).len(), 2, "{key}");
        assert_has(under(needed - 1).build().err().unwrap(), &format!("`{key}`"));
        assert_eq!(loaded(under(needed - 1).keep_going(true)), ["others 1.0.0"], "{key}");
    }
}
