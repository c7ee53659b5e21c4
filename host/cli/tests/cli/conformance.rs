//! The modules of this repository that are not in Rust, and what all SDKs must agree on.

use std::fs;

use serde_json::Value as Json;

use crate::languages::{can_build, in_repository, root};
use crate::project::{Output, Project, assert_says};

fn succeeds(line: &str) -> Output {
    Output::of(&mut in_repository(line)).succeeds()
}

#[test]
fn every_sdk_passes_one_suite_with_the_same_hashes_and_an_event_crosses_them_all() {
    succeeds("build tests/conformance/anchor");
    let languages =
        Vec::from_iter(["rust", "c", "python", "js"].into_iter().filter(|language| can_build(language)));
    let results = languages.iter().map(|language| {
        succeeds(&format!("test tests/conformance/{language} --tests tests/conformance/scenarios --json"))
            .json()
    });
    let results: Vec<Json> = results.collect();
    assert_eq!(results[0]["passed"], 22);
    results
        .iter()
        .zip(&languages)
        .for_each(|(result, language)| assert_eq!(result, &results[0], "{language}"));
    #[cfg(unix)]
    {
        let port = |file| fs::read(root().join("tests/conformance/rust").join(file)).unwrap();
        let port =
            Project::empty().with("code.wasm", port("probe.wasm")).with("module.toml", port("module.toml"));
        let script =
            &crate::page::blocks("docs/contract.md").into_iter().find(|it| it.kind == "sh").unwrap().body;
        let said = crate::page::type_in(&script.replace("FOLDER", &format!("{:?}", port.path(""))), &root());
        assert_says(&said, &[results[0]["tests"][21]["hash"].as_str().unwrap()]);
    }
    if languages.len() < 4 {
        return;
    }

    let suite = root().join("tests/conformance");
    let probes = languages.iter().fold(Project::empty(), |project, language| {
        let manifest = fs::read_to_string(suite.join(language).join("module.toml")).unwrap();
        project.with(&format!("{language}/module.toml"), manifest.replace("probe", language)).with(
            &format!("{language}/{language}.wasm"),
            fs::read(suite.join(language).join("probe.wasm")).unwrap(),
        )
    });
    let relay = Output::of(in_repository("test tests/conformance/relay --with").arg(probes.path("")));
    assert_says(&relay.succeeds().stdout, &["2 passed, 0 failed"]);
}

#[test]
fn the_sample_games_other_languages_pass_their_tests_and_play_together() {
    if !["c", "python", "js"].into_iter().all(can_build) {
        return;
    }
    for name in ["weather", "flocking", "quests"] {
        // Its own tests are about an empty world, and the terrarium would fill it.
        let deps = "--deps target/modules/health.wasm --deps target/modules/motion.wasm --deps target/modules/wildlife.wasm";
        succeeds(&format!("test modules/other-languages/{name} {deps}"));
    }
    let output =
        succeeds("run target/modules modules/other-languages --ticks 300 --json --dump --check-purity");
    let result = output.json();
    for module in result["modules"].as_array().unwrap().iter().filter(|module| module["name"] != "gremlin") {
        assert_eq!([&module["faults"], &module["errors"]], [0, 0], "{module}");
    }
    assert_ne!(result["resources"]["weather:Sky"]["wind"]["x"].as_f64().unwrap(), 0.0);
    assert_says(&output.stderr, &["[quests, tick", "done: See a flock of twelve"]);
}

#[test]
fn the_interpreters_move_ten_thousand_objects_under_the_default_limits() {
    let test = "{ move: [{ spawn: { Position: {}, Velocity: { value: [1, 2, 3] } }, count: 10000 }, \
                { tick: 2, dt: 1 }, { find: { Position: { value: [2, 4, 6] } }, count: 10000 }] }";
    let tests = Project::empty().with("move.test", test);
    for language in ["python", "js"].into_iter().filter(|language| can_build(language)) {
        let mut command = in_repository(&format!("test benches/other-languages/mover-{language} --tests"));
        assert_says(&Output::of(command.arg(tests.path(""))).succeeds().stdout, &["1 passed"]);
    }
}
