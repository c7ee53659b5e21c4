//! `cargo xtask package`: all that a release ships, in a folder that needs no checkout and no registry.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use crate::Result;
use crate::workspace::{Workspace, run};

const DIST: &str = "target/dist";
const CRATES: [&str; 9] = [
    "wardian",
    "wardian-abi",
    "wardian-cli",
    "wardian-sandbox",
    "wardian-save",
    "wardian-sdk",
    "wardian-sdk-macros",
    "wardian-store",
    "wardian-world",
];

pub fn write(workspace: &Workspace) -> Result {
    let dist = workspace.root.join(DIST);
    let failed = |why: io::Error| format!("cannot fill {DIST}: {why}");
    let packages = CRATES.map(|name| format!("-p{name}"));
    run(workspace.cargo().args(["package", "--quiet", "--no-verify", "--allow-dirty"]).args(packages))?;
    start_workspace(&workspace.root, &dist).map_err(failed)?;
    for name in CRATES {
        let archive = workspace.packaged(&format!("{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        let folder = dist.join(name);
        fs::create_dir(&folder).map_err(failed)?;
        // GNU tar would take the drive in a Windows path for a host.
        let archive = fs::File::open(archive).map_err(failed)?;
        run(Command::new("tar")
            .args(["-xmzf", "-", "--strip-components=1"])
            .stdin(archive)
            .current_dir(&folder))?;
        point_at_neighbours(&folder.join("Cargo.toml")).map_err(failed)?;
    }
    run(workspace.cargo().args(["update", "--quiet", "--workspace"]).current_dir(&dist))?;

    let mut pip = workspace.command(if cfg!(windows) { "python" } else { "python3" }.as_ref());
    pip.args(["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", DIST, "./guest-sdk/python"]);
    let mut npm = workspace.command(if cfg!(windows) { "npm.cmd" } else { "npm" }.as_ref());
    npm.args(["pack", "--silent", "--pack-destination", DIST, "./guest-sdk/js"]);
    for (what, command) in [("the wheel", &mut pip), ("the npm package", &mut npm)] {
        if let Err(why) = run(command) {
            eprintln!("warning: {what} is left out: {why}");
        }
    }
    Ok(())
}

fn start_workspace(root: &Path, dist: &Path) -> io::Result<()> {
    if dist.exists() {
        fs::remove_dir_all(dist)?;
    }
    fs::create_dir_all(dist)?;
    for file in ["Cargo.lock", "LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root.join(file), dist.join(file))?;
    }
    fs::write(dist.join("Cargo.toml"), format!("[workspace]\nresolver = \"3\"\nmembers = {CRATES:?}\n"))
}

/// A package names the others by version alone, which cargo would look for in a registry.
fn point_at_neighbours(manifest: &Path) -> io::Result<()> {
    let text = CRATES.iter().fold(fs::read_to_string(manifest)?, |text, name| {
        let header = format!("dependencies.{name}]\n");
        text.replace(&header, &format!("{header}path = \"../{name}\"\n"))
    });
    fs::write(manifest, text)
}
