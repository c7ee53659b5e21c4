//! Installs Wardian as `docs/install.md` says, and builds a later release of it. That takes some minutes, so
//! it runs only when it is asked for.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::frozen::play_old_modules;
use crate::languages::{can_build, root, sharing};
use crate::page::{blocks, shell};
use crate::project::{Output, Project, assert_says};

/// What a later release does to have one more import, field type and query term: a file, a text in it, and
/// what goes before that text.
const GROWTH: [(&str, &str, &str); 5] = [
    ("wit/wardian.wit", "    panicking: func(", "    answer: func() -> u32;\n"),
    (
        "host/sandbox/src/imports.rs",
        "    host.func_wrap(\"panicking\"",
        "define(host, \"answer\", |_, _, ()| Ok((42_u32,)))?;",
    ),
    ("host/store/src/schema/types.rs", "];\n\nimpl Type {", "(\"rune\", Type::Uint(4)),"),
    ("wit/src/codes.rs", "        /// Absent.\n", "/// Present, enabled or not.\nPresent = 99,\n"),
    (
        "host/store/src/query.rs",
        "                TermOp::Without => rows -",
        "TermOp::Present => rows & sight.present((page, term.binding.id)),",
    ),
];

/// A module that has all three.
const LATER_MODULE: &str = r#"
    use wardian_sdk::internal::{TermList, TypeInfo, abi};
    use wardian_sdk::prelude::*;

    #[derive(Component)]
    struct Oil;

    struct HasOil;

    impl wardian_sdk::Filter for HasOil {
        fn list(terms: &mut TermList) {
            terms.push((abi::TermOp::Present, Some(TypeInfo::of::<Oil>())));
        }
    }

    fn ask(cx: &mut Cx, lamps: Query<Entity, HasOil>) {
        let (answer, lamps) = (abi::bindings::wardian::module::host::answer(), lamps.count(cx));
        cx.log(Level::Info, format!("{answer} for {lamps}"));
    }

    wardian_sdk::module!(|m| { m.system(Stage::Update, ask); });
"#;
const LATER_TEST: &str = "{ it: [
    { spawn: { Oil: {}, Sign: { letter: 7 } }, as: a }, { spawn: { Sign: {} } }, { disable: { a: Oil } },
    { tick: 1 }, { log: '42 for 1' }, { expect: { a: { Sign: { letter: 7 } } } },
] }";

/// A user's folder, and a checkout that has this one's files as they are now.
struct Machine {
    home: Project,
    checkout: PathBuf,
}

impl Machine {
    fn new() -> Self {
        // Its path and its commit's date stay the same, or cargo would keep a clone for each run.
        let checkout = Path::new(env!("CARGO_TARGET_TMPDIR")).join("checkout");
        let machine = Self { home: Project::empty(), checkout };
        machine.type_in(&format!(
            r#"rm -rf "$WARDIAN"; mkdir "$WARDIAN"; cd "$WARDIAN"
            tar -C {:?} -c --exclude=target --exclude=.git --exclude=.wardian --exclude='*.wasm' . | tar -x
            export GIT_AUTHOR_DATE='2000-01-01 00:00 Z' GIT_COMMITTER_DATE='2000-01-01 00:00 Z'
            git init -q; git add .
            git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm Test"#,
            root()
        ));
        machine
    }

    fn wardian(&self) -> PathBuf {
        self.home.path("installed/bin/wardian")
    }

    /// All builds of the host share a folder, and are unoptimised. Modules share the other tests' builds.
    #[track_caller]
    fn type_in(&self, script: &str) -> String {
        let prelude = format!(
            r#"wardian() {{ {:?} "$@"; }}
            cargo() {{
                CARGO_TARGET_DIR={:?} CARGO_INSTALL_ROOT={:?} CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
                CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true CARGO_PROFILE_DEV_DEBUG=false command cargo "$@"
            }}"#,
            self.wardian(),
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("installs"),
            self.home.path("installed"),
        );
        let mut shell = shell(&format!("{prelude}\n{script}"), &self.home.path(""));
        let output =
            Output::of(shell.env("WARDIAN", &self.checkout).env("XDG_DATA_HOME", self.home.path("data")));
        assert_eq!(output.status, 0, "{script}\n{}{}", output.stdout, output.stderr);
        output.stdout + &output.stderr
    }

    /// Has the installed program make, build, test and run a module.
    fn try_out(&self, script: &str) {
        assert_says(&self.type_in(&format!("rm -rf lamps\n{script}")), &["1 test: 1 passed", "lamps:lamp"]);
    }

    /// Builds and runs the game of the embedding guide, as a crate with these dependencies.
    fn embed(&self, add: &str) {
        self.type_in(&format!("rm -rf arcade; cargo new arcade; cd arcade\n{add}"));
        fs::write(self.home.path("arcade/src/main.rs"), &blocks("docs/embedding.md")[2].body).unwrap();
        // With the same releases and features as the program's, most of wasmtime is not built again.
        let run = r#"cd arcade; cp "$WARDIAN/Cargo.lock" .; cargo run --release"#;
        assert_says(&self.type_in(run), &["0 points"]);
    }

    fn grow_the_contract(&self) {
        for (file, anchor, addition) in GROWTH {
            let text = fs::read_to_string(self.checkout.join(file)).unwrap();
            assert_eq!(text.matches(anchor).count(), 1, "{anchor} in {file}");
            fs::write(self.checkout.join(file), text.replace(anchor, &format!("{addition}{anchor}")))
                .unwrap();
        }
        self.type_in(
            r#"cd "$WARDIAN"
            git grep -l 'wardian:module.*@0\.1\.' wit host/sandbox | xargs sed -i.old 's/@0\.1\.[0-9]*/@0.1.999/'
            find wit -name '*.old' -delete
            cargo install --force --locked --path host/cli"#,
        );
    }
}

#[test]
fn the_programs_package_has_every_file_that_it_carries() {
    let list = |script| crate::page::type_in(script, &root().join("host/cli"));
    let (packaged, carried) = (list("cargo package --list --allow-dirty"), list("find -L carried -type f"));
    let carried =
        Vec::from_iter(carried.lines().filter(|file| !file.contains("/.") && !file.contains("__pycache__")));
    assert_says(&packaged, &carried);
    assert!(carried.len() > 100);
}

#[test]
#[ignore = "it builds the host five times"]
fn it_installs_both_ways_and_its_contract_can_grow() {
    let (machine, page) = (Machine::new(), blocks("docs/install.md"));
    let [from_git, try_it, complete, package, from_packages, add_packages, sdks] =
        Vec::from_iter(page.iter().map(|block| &*block.body))[..]
    else {
        panic!("the page has other blocks")
    };
    machine.type_in(from_git);
    machine.try_out(try_it);
    machine.type_in(complete);
    assert_says(&machine.type_in("cat data/bash-completion/completions/wardian"), &["--keep-going"]);
    let guide = &blocks("docs/embedding.md")[0].body;
    machine.embed(guide.strip_prefix("cargo new arcade\ncd arcade\n").unwrap());

    machine.type_in(&format!("rm -r installed\n{package}"));
    let hidden = machine.checkout.with_extension("hidden");
    machine.type_in(&format!(r#"rm -rf {hidden:?}; mv "$WARDIAN" {hidden:?}; mkdir "$WARDIAN"; cp {hidden:?}/Cargo.lock "$WARDIAN""#));
    machine.type_in(from_packages);
    machine.try_out(try_it);
    machine.embed(add_packages);
    if can_build("python") && can_build("js") {
        let check = "python -c 'import wardian; print(wardian.Query)'; ls node_modules/wardian/src";
        let said = machine.type_in(&format!("python3 -m venv venv; . venv/bin/activate\n{sdks}{check}"));
        assert_says(&said, &["wardian.", "index.ts"]);
    }
    machine.type_in(&format!(r#"rm -r "$WARDIAN"; mv {hidden:?} "$WARDIAN""#));

    machine.grow_the_contract();
    play_old_modules(&machine.wardian());
    let frozen = root().join("tests/frozen/0.1.0");
    let replay =
        format!("cd {frozen:?}; wardian replay run.tape churn.wasm relics.wasm --policy policy.toml");
    assert_says(&machine.type_in(&replay), &["30 ticks replayed"]);

    let today = |line: &str| {
        Output::of(
            sharing(Command::new(env!("CARGO_BIN_EXE_wardian")))
                .args(line.split(' '))
                .current_dir(machine.home.path("")),
        )
    };
    machine.try_out(try_it);
    assert_says(&today("run lamps/lamps.wasm --spawn lamp --ticks 9").succeeds().stdout, &["lamps:lamp"]);

    fs::write(machine.home.path("lamps/src/lib.rs"), LATER_MODULE).unwrap();
    fs::write(machine.home.path("lamps/tests/lamp.test"), LATER_TEST).unwrap();
    machine.type_in("rm -r lamps/prefabs; wardian build lamps");
    today("check lamps/lamps.wasm").fails_saying(&["answer", "needs a newer Wardian"]);
    let with_rune =
        r#"printf '[components.Sign]\nfields.letter = "rune"' >> lamps/module.toml; wardian test lamps"#;
    assert_says(&machine.type_in(with_rune), &["1 test: 1 passed"]);
    today("check lamps/lamps.wasm").fails_saying(&["rune", "needs a newer Wardian"]);
}
