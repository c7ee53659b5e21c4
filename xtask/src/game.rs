//! The game in a window, and the modules that are built against its published types.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::workspace::{Workspace, run};
use crate::{Result, SAMPLE_MODULES, modules};

const PUBLISHED: &str = "target/game-types";
const MODULES: &str = "target/game-modules";
const FOLDER: &str = "target/glasshouse";

pub fn build_modules(workspace: &Workspace, wardian: &Path, profile: &str) -> Result {
    fs::create_dir_all(workspace.root.join(PUBLISHED))
        .map_err(|why| format!("cannot make {PUBLISHED}: {why}"))?;
    let game = workspace.binary("glasshouse", profile);
    run(workspace.command(&game).args(["--publish", &format!("{PUBLISHED}/glasshouse.wasm")]))?;
    let folders = modules::within(workspace, "games/glasshouse/modules")?;
    modules::build(workspace, wardian, folders, MODULES, &[SAMPLE_MODULES, PUBLISHED])
}

pub fn play(workspace: &Workspace, arguments: &[OsString]) -> Result {
    run(workspace.cargo().args([
        "build",
        "--release",
        "--package",
        "wardian-cli",
        "--package",
        "glasshouse",
    ]))?;
    let wardian = workspace.binary("wardian", "release");
    crate::build_sample_game(workspace, &wardian)?;
    build_modules(workspace, &wardian, "release")?;

    let mods = workspace.root.join(FOLDER).join("mods");
    let samples = modules::list(&workspace.root.join(SAMPLE_MODULES))?.into_iter().map(|entry| entry.path());
    for file in samples.chain([workspace.root.join(MODULES).join("gardener.wasm")]) {
        let copied = fs::create_dir_all(&mods)
            .and_then(|()| fs::copy(&file, mods.join(file.file_name().unwrap_or_default())));
        copied.map_err(|why| format!("cannot copy {}: {why}", file.display()))?;
    }
    eprintln!("\nWhile it runs, copy {MODULES}/meteors.wasm into {FOLDER}/mods, and try the right button.\n");
    run(workspace.command(&workspace.binary("glasshouse", "release")).arg(FOLDER).args(arguments))
}
