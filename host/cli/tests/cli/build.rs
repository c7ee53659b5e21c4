use serde_json::json;

use crate::project::{Output, Project, assert_says};

#[test]
fn a_module_without_code_is_packed_in_its_folder_the_same_each_time() {
    let project = Project::pets();
    let result = project.run("build mods/pets --json").succeeds().json();
    let first = project.read("mods/pets/pets.wasm");
    let expected = json!({
        "name": "pets", "version": "1.2.0", "file": "mods/pets/pets.wasm", "size": first.len(),
        "code": false, "problems": [],
    });
    assert_eq!(result, expected);

    Output::of(project.command("build -o ../../out/again.wasm").current_dir(project.path("mods/pets")))
        .succeeds();
    assert_eq!(project.read("out/again.wasm"), first);
}

#[test]
fn build_says_what_is_wrong_with_its_arguments() {
    let project = Project::pets().with("mods/health/src/lib.rs", "").with("mods/pets/Cargo.toml", "");
    project.run("build absent").fails_saying(&["absent", "no such file or folder"]);
    project.run("build mods").fails_saying(&["expected a `module.toml`"]);
    project.run("build mods/pets/module.toml").fails_saying(&["expected a module's folder"]);
    project.run("build mods/pets -o mods").fails_saying(&["found a folder", "-o mods/pets.wasm"]);
    project.run("build mods/pets --deps nowhere").fails_saying(&["nowhere", "no such file or folder"]);
    project.run("build mods/health").fails_saying(&["expected a `Cargo.toml`"]);
}

#[test]
fn a_module_that_outgrows_the_limit_when_packed_is_not_written() {
    let manifest = "[module]\nname = 'big'\nversion = '1.0.0'";
    let asset = vec![0; (64 << 20) - manifest.len()];
    let project = Project::empty().with("big/module.toml", manifest).with("big/assets/all", asset);
    project.run("build big").fails_saying(&["the limit is 64.0 MiB"]);
    assert!(!project.path("big/big.wasm").exists());
}

/// `wardian build` on a machine with no programs, which gets as far as the toolchain.
fn build_without_rust(project: &Project, line: &str) -> Output {
    let mut command = project.command(line);
    command.env("PATH", project.path("bin")).env("XDG_CACHE_HOME", project.path("cache")).env_remove("RUSTC");
    Output::of(&mut command)
}

fn bindings(project: &Project) -> String {
    String::from_utf8(project.read("mods/pets/src/deps.rs")).unwrap()
}

#[test]
fn with_no_toolchain_build_says_what_to_install() {
    let project = Project::pets().with("mods/health/Cargo.toml", "");
    build_without_rust(&project, "build mods/health").fails_saying(&[
        "rustup is not installed, and micromamba is not installed",
        "rustup target add wasm32-unknown-unknown",
    ]);
}

#[test]
fn a_dependency_is_taken_from_deps_then_the_output_folder_then_the_siblings() {
    let health = |field| {
        format!("[module]\nname = 'health'\nversion = '1.0.0'\n[components.H]\nfields.{field} = 'u8'")
    };
    let project = Project::pets()
        .with("mods/pets/Cargo.toml", "")
        .with("named/module.toml", health("named"))
        .with("built/module.toml", health("built"));
    project.run("build built -o out/health.wasm").succeeds();
    for (options, field) in [
        ("", "pub max: f32"),
        ("-o out/pets.wasm", "pub built: u8"),
        ("-o out/pets.wasm --deps named", "pub named: u8"),
    ] {
        build_without_rust(&project, &format!("build mods/pets {options}"));
        assert_says(&bindings(&project), &["pub mod health {", field]);
    }
}

#[test]
fn the_types_of_a_dependency_that_is_not_found_are_kept() {
    let project = Project::pets().with("mods/pets/Cargo.toml", "");
    build_without_rust(&project, "build mods/pets");
    let modified =
        |project: &Project| project.path("mods/pets/src/deps.rs").metadata().unwrap().modified().unwrap();
    let before = (bindings(&project), modified(&project));

    let project = project.with("mods/health/module.toml", "[module]\nname = 'health'\nversion = '2.0.0'");
    let output = build_without_rust(&project, "build mods/pets");
    assert_says(
        &output.stderr,
        &["warning: found no `health` ^1.0", "stay as they are", "has version 2.0.0"],
    );
    assert_eq!((bindings(&project), modified(&project)), before);
}

#[test]
fn a_modders_own_deps_file_is_not_overwritten() {
    let project =
        Project::pets().with("mods/pets/Cargo.toml", "").with("mods/pets/src/deps.rs", "fn mine() {}");
    project.run("build mods/pets").fails_saying(&["mods/pets/src/deps.rs", "rename it"]);
    assert_eq!(bindings(&project), "fn mine() {}");
}
