//! What was made with each release, which every later one must go on taking. See `tests/frozen`.

use std::fs;
use std::path::{Path, PathBuf};

use wardian::{Builder, Host, Policy, Save, Sector, Share};
use wit_parser::Resolve;

use crate::storage::after;

#[rustfmt::skip]
#[path = "../../frozen/0.1.0/game.rs"]
mod game_0_1_0;

fn builder_in(folder: &Path) -> Builder {
    let modules = Host::builder().load(folder.join("churn.wasm")).load(folder.join("relics.wasm"));
    modules.policy(Policy::from_file(folder.join("policy.toml")).unwrap()).seed(4)
}

/// A copy of the folder, since a shared world is written when it is opened.
struct Frozen(tempfile::TempDir);

impl Frozen {
    fn of(release: &str) -> Self {
        let copy = Self(tempfile::tempdir().unwrap());
        for entry in fs::read_dir(crate::root().join("tests/frozen").join(release)).unwrap().flatten() {
            if entry.path().is_file() {
                fs::copy(entry.path(), copy.0.path().join(entry.file_name())).unwrap();
            }
        }
        copy
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn builder(&self) -> Builder {
        builder_in(self.0.path())
    }

    #[track_caller]
    fn assert_ends_on(&self, name: &str, host: &Host) {
        let hashes = fs::read_to_string(self.path("hashes.txt")).unwrap();
        crate::assert_has(hashes, &format!("{name} {:032x}", host.world().hash()));
    }
}

#[test]
fn a_program_still_builds_and_runs() {
    game_0_1_0::main(tempfile::tempdir().unwrap().path()).unwrap();
}

#[test]
fn a_save_of_either_form_opens_whole_and_goes_on_as_it_did() {
    let frozen = Frozen::of("0.1.0");
    for file in ["world.save", "world.stream"] {
        let mut host = frozen.builder().resume(Save::open(frozen.path(file)).unwrap()).build().unwrap();
        assert!(host.world().dump().iter().any(|entity| entity["components"]["Aura"]["kind"] == "warm"));
        frozen.assert_ends_on("saved", &host);
        assert!(host.load_sector(Sector(2)).unwrap() > 0);
        frozen.assert_ends_on("resumed", &after(40, host));
    }
}

#[test]
fn a_recording_replays() {
    let frozen = Frozen::of("0.1.0");
    let mut replay = frozen.builder().replay(frozen.path("run.tape")).unwrap();
    while replay.step().unwrap().is_some() {}
    frozen.assert_ends_on("saved", replay.host());
}

#[test]
fn a_shared_world_opens() {
    let frozen = Frozen::of("0.1.0");
    let share = Share::new(format!("sqlite:{}", frozen.path("shared.db").display()), (0..3).map(Sector));
    frozen.assert_ends_on("shared", &frozen.builder().share(share).build().unwrap());
}

/// Each function and type of each interface, without its comments.
fn items(folder: PathBuf) -> Vec<String> {
    let (mut resolve, mut printer) = (Resolve::new(), wit_component::WitPrinter::default());
    let (package, _) = resolve.push_dir(folder).unwrap();
    printer.emit_docs(false).print(&resolve, package, &[]).unwrap();
    let (text, mut items, mut interface) = (printer.output.to_string(), Vec::new(), "");
    let mut lines = text.lines().take_while(|line| !line.starts_with("world"));
    while let Some(line) = lines.next() {
        match line.trim().split(' ').next().unwrap() {
            "interface" => interface = line,
            "record" => {
                items.push(lines.by_ref().take_while(|it| *it != "  }").fold(line.into(), |all, it| all + it))
            }
            "" | "}" | "package" | "use" => {}
            _ => items.push(format!("{interface}{line}")),
        }
    }
    items
}

#[test]
fn the_contract_has_only_grown() {
    let [old, new] = ["tests/frozen/0.1.0/wit", "wit"].map(|folder| items(crate::root().join(folder)));
    assert!(old.len() > 45, "{old:#?}");
    old.iter().for_each(|item| assert!(new.contains(item), "{item}"));
    // A module lacks an export that has been added since, so those need an interface of their own.
    let is_export =
        |item: &&String| item.starts_with("interface guest") || item.starts_with("interface bursts");
    new.iter().filter(is_export).for_each(|item| assert!(old.contains(item), "{item}"));
}

/// Makes the files of a new release's folder. It is no test.
#[test]
#[ignore]
fn freeze_this_release() {
    let folder = crate::root().join("tests/frozen").join(env!("CARGO_PKG_VERSION"));
    assert!(!folder.join("hashes.txt").exists(), "a release's files are never made again");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(crate::test_module("churn"), folder.join("churn.wasm")).unwrap();
    let relic = ("prefabs/relic.prefab", "{ Name: { value: Orb }, Aura: { hue: [0.5, 2], kind: warm } }");
    fs::write(folder.join("relics.wasm"), crate::reload::data("relics", &[], "", &[relic])).unwrap();
    // With so few deliveries, events and changes are always waiting.
    fs::write(folder.join("policy.toml"), "defaults.allow.sectors = true\nworld.limits.deliveries = 3\n")
        .unwrap();
    let builder = || builder_in(&folder);

    let mut host = after(40, builder().build().unwrap());
    host.record(fs::File::create(folder.join("run.tape")).unwrap()).unwrap();
    let mut host = after(20, host);
    host.unload_sector(Sector(2)).unwrap();
    host.world().spawn_prefab("relic").unwrap();
    let mut host = after(10, host);
    host.stop_recording().unwrap();
    host.save(folder.join("world.save")).wait().unwrap();
    host.save_to(fs::File::create(folder.join("world.stream")).unwrap()).unwrap();
    let saved = host.world().hash();
    host.load_sector(Sector(2)).unwrap();
    let resumed = after(40, host).world().hash();

    let share =
        |file: PathBuf| builder().share(Share::new(format!("sqlite:{}", file.display()), (0..3).map(Sector)));
    after(40, share(folder.join("shared.db")).build().unwrap()).leave().unwrap();
    let copy = Frozen::of(env!("CARGO_PKG_VERSION"));
    let shared = share(copy.path("shared.db")).build().unwrap();
    assert!(shared.world().entity_count() > 10);
    let hashes =
        format!("saved {saved:032x}\nresumed {resumed:032x}\nshared {:032x}\n", shared.world().hash());
    fs::write(folder.join("hashes.txt"), hashes).unwrap();
}
