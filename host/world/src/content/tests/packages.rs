use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::*;

/// A wasm component with one section, of no types, which counts as code.
const CODE: &[u8] = b"\0asm\x0d\0\x01\0\x07\x01\0";

pub(super) fn pets() -> Package {
    let files = vec![
        ("prefabs/cat.prefab".into(), "{ Name: { nope: 1 } }".into()),
        ("module.toml".into(), module("pets", &[]).1.into()),
    ];
    Package::from_files("pets", files, &mut Vec::new()).unwrap()
}

#[track_caller]
fn check_wasm(bytes: &[u8], expected: &[&str]) -> Option<Package> {
    let mut problems = Vec::new();
    let package = Package::from_wasm("mods/pets.wasm", bytes, &mut problems);
    expect(&problems, expected);
    package
}

fn tree(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (path, bytes) in files {
        let path = dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    dir
}

#[track_caller]
fn check_found(dir: &TempDir, paths: &[&str], expected: &[&str]) -> Vec<Package> {
    let mut problems = Vec::new();
    let packages =
        discover(&paths.iter().map(|path| dir.path().join(path)).collect::<Vec<_>>(), &mut problems);
    expect(&problems, expected);
    packages
}

#[test]
fn a_packed_module_reads_back_and_packs_to_the_same_bytes() {
    let packed = pets().pack(Some(CODE));
    let package = check_wasm(&packed, &[]).unwrap();
    assert_eq!((&package.files, package.code.as_deref()), (&pets().files, Some(&packed[..])));
    assert_eq!(package.pack(package.code.as_deref()), packed);
    assert!(wasmparser::Parser::new(0).parse_all(&packed).all(|payload| payload.is_ok()));
    assert_eq!(check_wasm(&pets().pack(None), &[]).unwrap().code, None);
    Loaded::new(vec![package], Vec::new(), false, Vec::new())
        .expect(&["error: mods/pets.wasm/prefabs/cat.prefab:1:"]);
}

#[test]
fn every_truncation_is_detected() {
    let packed = pets().pack(Some(CODE));
    for len in 1..packed.len() {
        check_wasm(&packed[..len], &["error: mods/pets.wasm: …cut short"]);
    }
}

#[test]
fn what_is_no_module_is_told_apart() {
    let packed = pets().pack(None);
    let edited = |at: usize, byte| [&packed[..at], &[byte], &packed[at + 1..]].concat();
    let format = packed.windows(5).position(|window| window == b"files").unwrap() + 5;
    for (bytes, expected) in [
        (&b""[..], "an empty file"),
        (b"<html>", "not a wasm file"),
        (b"\0asm\x01\0\0\0", "found a core wasm module…wardian build"),
        (CODE, "has no manifest…lacks Wardian's exports"),
        (b"\0asm\x0d\0\x01\0\x0b\x01\0", "section); either"),
        (&[&packed, &packed[8..]].concat(), "found two"),
        (&edited(format, 2), "needs a newer Wardian"),
        (&edited(format + 1, 1), "is damaged"),
        (&edited(format + 1, 3), "is damaged"),
    ] {
        assert!(check_wasm(bytes, &[expected]).is_none());
    }
}

#[test]
fn hostile_paths_are_refused() {
    for path in [
        "../x",
        "/x",
        "assets//x",
        "assets/./x",
        "assets\\..\\x",
        "C:/x",
        "assets/\u{1b}",
        "",
        &"x".repeat(513),
    ] {
        let mut package = pets();
        Arc::make_mut(&mut package.files).insert(path.into(), Vec::new());
        assert!(check_wasm(&package.pack(None), &["is not allowed"]).is_none());
    }
}

#[test]
fn files_stop_at_their_limits() {
    let padded = |path: &str, len| {
        let mut package = pets();
        Arc::make_mut(&mut package.files).entry(path.into()).or_default().resize(len, b'\n');
        package.pack(None)
    };
    check_wasm(&padded("module.toml", 1 << 20), &[]);
    check_wasm(
        &padded("module.toml", (1 << 20) + 1),
        &["module.toml: the manifest takes 1048577 bytes, and the limit is 1 MiB"],
    );
    check_wasm(&padded("prefabs/cat.prefab", 16 << 20), &[]);
    check_wasm(&padded("prefabs/cat.prefab", (16 << 20) + 1), &["the limit is 16 MiB"]);
    let room = Limits::default().module_file - (padded("assets/x", 4 << 20).len() - (4 << 20));
    check_wasm(&padded("assets/x", room), &[]);
    check_wasm(&padded("assets/x", room + 1), &["the limit is 64 MiB"]);
}

#[test]
fn a_folder_of_modules_gives_each_once_in_order() {
    let dir = tree(&[
        ("mods/pets.WASM", pets().pack(None)),
        ("mods/health/module.toml", HEALTH.1.into()),
        ("mods/health/assets/icons/heart.png", vec![0xff]),
        ("mods/health/prefabs/._a.prefab", vec![0xff]),
        ("mods/health/target/debug/x", vec![]),
        ("mods/README.md", vec![]),
    ]);
    let found = check_found(&dir, &["mods/pets.WASM", "mods/health/../health/", "mods"], &[]);
    assert_eq!(found.iter().map(|package| &package.manifest.name).collect::<Vec<_>>(), ["health", "pets"]);
    assert_eq!(found[0].files.keys().collect::<Vec<_>>(), ["assets/icons/heart.png", "module.toml"]);
}

#[test]
fn a_path_without_a_module_is_an_error() {
    let dir = tree(&[("empty/notes.txt", ""), ("mods/pets/prefabs/cat.prefab", "{}"), HEALTH]);
    check_found(&dir, &["absent"], &["error: …absent: there is no such file or folder"]);
    check_found(&dir, &["empty"], &["error: …empty: this folder holds no module"]);
    check_found(&dir, &["mods"], &["warning: …pets: this folder is skipped", "error: …holds no module"]);
    check_found(&dir, &[HEALTH.0], &["name the folder that holds it"]);
}

#[test]
fn a_folder_with_source_takes_only_its_code_from_the_built_file() {
    let dir =
        tree(&[module("pets", &[]), file("pets/src/lib.rs", ""), file("pets/prefabs/dog.prefab", "{}")]);
    check_found(&dir, &["pets"], &["has not been built; run `wardian build …pets`"]);
    fs::write(dir.path().join("pets/pets.wasm"), pets().pack(None)).unwrap();
    check_found(&dir, &["pets"], &["built without it"]);

    let built = pets().pack(Some(CODE));
    fs::write(dir.path().join("pets/pets.wasm"), &built).unwrap();
    let package = check_found(&dir, &["pets"], &[]).remove(0);
    assert_eq!(package.files.keys().collect::<Vec<_>>(), ["module.toml", "prefabs/dog.prefab"]);
    assert_eq!(package.code, Some(built.into()));
}

#[test]
fn java_source_needs_no_build() {
    assert_eq!(check_found(&tree(&[UNTIDY_PETS, ("pets/src/main/Cat.java", "")]), &["pets"], &[]).len(), 1);
}

#[test]
fn a_huge_file_is_refused_by_its_size() {
    let dir = tree(&[PETS, (CAT, "")]);
    fs::File::create(dir.path().join(CAT)).unwrap().set_len(1 << 32).unwrap();
    check_found(&dir, &["pets"], &["cat.prefab: the prefab file takes 4294967296 bytes"]);
}

#[cfg(unix)]
#[test]
fn links_stay_inside_and_only_regular_files_are_read() {
    use std::os::unix::fs::symlink;
    let dir = tree(&[PETS, (CAT, "{}"), ("outside.prefab", "{}")]);
    let prefabs = dir.path().join("pets/prefabs");
    symlink("cat.prefab", prefabs.join("a.prefab")).unwrap();
    assert_eq!(check_found(&dir, &["pets"], &[])[0].files["prefabs/a.prefab"], b"{}");

    symlink("../../outside.prefab", prefabs.join("b.prefab")).unwrap();
    symlink(".", prefabs.join("c")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(prefabs.join("d.prefab")).unwrap();
    let expected =
        ["b.prefab: this link leads out", "c: …a link to a folder", "d.prefab: …a pipe, socket or device"];
    assert!(check_found(&dir, &["pets"], &expected).is_empty());
}

#[test]
fn the_number_of_files_stops_at_its_limit() {
    let mut package = pets();
    Arc::make_mut(&mut package.files).extend((2..65_536).map(|n| (format!("assets/{n}"), Vec::new())));
    check_wasm(&package.pack(None), &[]);
    Arc::make_mut(&mut package.files).insert("assets/last".into(), Vec::new());
    check_wasm(&package.pack(None), &["more files than the limit of 65536"]);
}
