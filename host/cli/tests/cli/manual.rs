//! Runs the commands and files that the manual and `--help` show. The tutorials have a file of their own.

use std::collections::BTreeSet;
use std::fs;

use crate::languages::{can_build, root};
use crate::page::{blocks, shell, type_in};
use crate::project::{Output, Project, assert_says};
use crate::running::Running;

/// In an order in which each one's examples find the files that they name.
const COMMANDS: [&str; 11] =
    ["new", "build", "test", "dev", "run", "check", "prefab", "info", "save", "replay", "completions"];

/// Has the sample game in `mods`.
fn sample() -> Project {
    let project = Project::empty();
    type_in(r#"cp -r "$WARDIAN/target/modules" mods"#, &project.path(""));
    project
}

/// Writes a page's files and types its commands, with `edit` made in those.
fn follow(page: &str, project: &Project, edit: impl Fn(&str) -> String) -> String {
    let mut said = String::new();
    for block in blocks(page) {
        match &*block.kind {
            "sh" => said += &type_in(&edit(&block.body), &project.path("")),
            "toml" | "jsonc" => block.write(&project.path("")),
            _ => {}
        }
    }
    said
}

fn module(name: &str, version: &str, rest: &str) -> String {
    format!("module = {{ name = '{name}', version = '{version}' }}\n{rest}")
}

#[test]
fn every_page_with_a_command_or_a_file_is_followed() {
    let tests = fs::read_dir(root().join("host/cli/tests/cli")).unwrap().flatten();
    let tests: String = tests.filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect();
    for entry in fs::read_dir(root().join("docs")).unwrap().flatten().filter(|it| it.path().is_file()) {
        let page = format!("docs/{}", entry.file_name().display());
        let is_to_run = blocks(&page).iter().any(|block| !["", "text", "rust"].contains(&&*block.kind));
        assert!(!is_to_run || tests.contains(&format!("{page:?}")), "{page}");
    }
}

/// They build or test this repository, for minutes or hours, so only their names can be checked from within.
#[test]
fn the_commands_for_contributors_name_tasks_and_tests_that_exist() {
    let tasks = fs::read_to_string(root().join("xtask/src/main.rs")).unwrap();
    let names = r#"grep -rhE '^(mod|fn) ' tests/tests host/store/src/tests host/cli/tests"#;
    let (names, mut count) = (type_in(names, &root()), 0);
    for page in ["README.md", "CONTRIBUTING.md", "docs/performance.md", "docs/security.md"] {
        let commands: String =
            blocks(page).into_iter().filter(|it| it.kind == "sh").map(|it| it.body).collect();
        for line in commands.lines().map(|line| line.split(" #").next().unwrap()) {
            if let Some((_, task)) = line.split_once("cargo xtask ") {
                assert_says(&tasks, &[&format!("\n  {} ", task.split(' ').next().unwrap())]);
                count += 1;
            }
            let filters = line.split_once(" -- ").into_iter().flat_map(|(_, rest)| rest.split_whitespace());
            filters
                .filter(|it| !it.starts_with("--"))
                .for_each(|it| assert_says(&names, &[it.trim_end_matches(':')]));
        }
    }
    assert!(count > 5);
}

#[test]
fn readme() {
    let modders =
        blocks("README.md").into_iter().find(|block| block.body.starts_with("wardian new")).unwrap();
    if can_build("python") {
        assert_says(&type_in(&modders.body, &Project::empty().path("")), &["1 test: 1 passed", "lamps:lamp"]);
    }
}

#[test]
fn help() {
    let (project, mut said) = (sample(), String::new());
    for command in [""].into_iter().chain(COMMANDS) {
        let help = project.run(&format!("{command} --help")).succeeds().stdout;
        let examples = Vec::from_iter(help.lines().filter(|line| line.starts_with("  wardian ")));
        assert!(!examples.is_empty(), "{help}");
        // The tutorials have built each language.
        said += &type_in(&examples.join("\n").replace("--lang python", "--lang data"), &project.path(""));
    }
    assert_says(&said, &["1 test: 1 passed", "no problems", "the save is whole", "60 ticks replayed"]);

    let complete =
        "source wardian.bash; COMP_WORDS=(wardian run --sp); COMP_CWORD=2; _wardian wardian --sp run";
    assert_eq!(type_in(&format!("bash -c '{complete}; echo $COMPREPLY'"), &project.path("")), "--spawn\n");
    for shell in ["zsh", "fish", "PowerShell", "elvish"] {
        assert_says(
            &project.run(&format!("completions {shell}")).succeeds().stdout,
            &["wardian", "keep-going"],
        );
    }
}

#[test]
fn the_command_line() {
    let (project, page) = (sample(), "docs/cli.md");
    assert_says(&follow(page, &project, str::to_owned), &["terrarium:fox"]);
    let shown = blocks(page).into_iter().find(|block| block.body.starts_with("$ ")).unwrap().body;
    let (command, output) = shown[2..].split_once('\n').unwrap();
    assert_eq!(type_in(command, &project.path("")), output);

    let flags = |text: &str| -> BTreeSet<String> {
        let words = text.split(|c: char| !c.is_ascii_alphabetic() && c != '-');
        words.filter(|word| word.starts_with("--") && !word.ends_with('-')).map(Into::into).collect()
    };
    let commands = [""].into_iter().chain(COMMANDS).chain(["save diff"]);
    let helps: String = commands.map(|command| project.run(&format!("{command} --help")).stdout).collect();
    let page = fs::read_to_string(root().join(page)).unwrap();
    assert_eq!(flags(page.split("\n## cargo xtask").next().unwrap()), flags(&helps));
}

#[test]
fn operating() {
    let project = sample();
    let update = project.read("mods/armor.wasm");
    let said = follow("docs/operating.md", &project.with("downloads/armor.wasm", update), str::to_owned);
    assert_says(
        &said,
        &["asks to", "no problems", "the save is whole", "600 ticks replayed", "is not loaded"],
    );
}

#[test]
fn prefabs() {
    let said = follow("docs/prefabs.md", &Project::empty(), str::to_owned);
    assert_says(&said, &["no problems", "orchard/prefabs/tree.prefab", "4 entities", "88 entities"]);
}

#[test]
fn formats() {
    let project = Project::empty()
        .with("forest/module.toml", module("forest", "1.0.0", "components.Evergreen.public = 'write'"))
        .with("forest/prefabs/tree.prefab", "{ Evergreen: {} }")
        .with("orchard/prefabs/apple.prefab", "{}");
    follow("docs/formats.md", &project, str::to_owned);
    project.run("check . --strict").succeeds();
    let root = &project.run("prefab ripeTree . --json").succeeds().json()["entities"]["root"];
    assert_eq!(
        (root["orchard:FruitTree"]["ripeness"].as_f64(), root.get("forest:Evergreen")),
        (Some(1.0), None)
    );
}

#[test]
fn policy() {
    let project = Project::empty()
        .with(
            "seasons/module.toml",
            module("seasons", "1.0.0", "[components.Calendar]\nresource = true\nfields.days = 'u8'"),
        )
        .with("orchard/module.toml", module("orchard", "1.2.0", ""));
    follow("docs/policy.md", &project, str::to_owned);
    let run = project.run("run seasons orchard --policy mods.toml --ticks 0 --dump --json").succeeds().json();
    assert_eq!([&run["modules"][0]["name"], &run["modules"][1]["name"]], ["seasons", "orchard"]);
    assert_eq!(run["resources"]["seasons:Calendar"]["days"], 90);
}

#[test]
fn testing() {
    let project = sample().with("module.toml", module("mine", "1.0.0", "dependencies.armor = '1'"));
    follow("docs/testing.md", &project, str::to_owned);
    assert_says(&project.run_sharing("test --deps mods").succeeds().stdout, &["1 passed"]);
}

#[test]
fn servers() {
    // `cluster.rs` has PostgreSQL.
    let local = |script: &str| script.replace("postgres://game@db.example/world", "sqlite:world.db");
    assert_eq!(follow("docs/servers.md", &sample(), local).matches("taking up the sectors").count(), 3);
}

#[test]
fn inspector() {
    let (project, blocks) = (sample(), blocks("docs/inspector.md"));
    let [start, ask] = Vec::from_iter(blocks.iter().filter(|block| block.kind == "sh"))[..] else { panic!() };
    for line in start.body.lines() {
        let running = Running::spawn(shell(&format!("exec {line}"), &project.path("")));
        let said = running.until("?token=");
        let (port, token) = said.rsplit_once("127.0.0.1:").unwrap().1.split_once("/?token=").unwrap();
        let mut curl = shell(&ask.body, &project.path(""));
        let answer =
            Output::of(curl.env("PORT", port).env("TOKEN", token).env("no_proxy", "*")).succeeds().json();
        assert_eq!(answer["entities"][0]["prefab"], "terrarium:fox");
    }
}
