//! Makes a wasm component of a module's TypeScript or JavaScript, the SDK and QuickJS.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::installer::{Shelf, TIMEOUT, answer, finish};
use crate::console::{Console, Failure};
use crate::files::{self, error};
use crate::language::Language;
use crate::sdk;

const NODE: u32 = 20;
const PACKAGES: [(&str, &str); 3] =
    [("componentize-qjs", "0.5.0"), ("esbuild", "0.28.2"), ("typescript", "7.1.2")];

pub fn compile(dir: &Path, console: &Console) -> Result<Vec<u8>, Failure> {
    let major = answer("node", &["--version"])
        .and_then(|found| found.strip_prefix('v')?.split('.').next()?.parse().ok());
    if major < Some(NODE) {
        let found = major.map_or("none".into(), |major| format!("version {major}"));
        let problem = error(dir, format!("expected Node.js {NODE} or later to build with, found {found}"));
        return Err(problem.with_help("install Node.js with npm, and put `node` on your path").into());
    }
    let (tools, sdk) = (find_tools(dir, console)?, sdk::unpack(Language::Js, dir)?);
    let main = if dir.join("src/main.ts").exists() { "src/main.ts" } else { "src/main.js" };
    let (mut node, output) = (Command::new("node"), Path::new(sdk::FOLDER).join("js.wasm"));
    node.current_dir(dir).arg(sdk.join("build.mjs")).arg(tools).arg(main).arg(&output);
    super::run_compiler(&mut node, &dir.join("src"), console, |_, _| None)?;
    files::read(&dir.join(output))
}

/// A folder whose `node_modules` has the packages, as seen from the module's.
fn find_tools(dir: &Path, console: &Console) -> Result<PathBuf, Failure> {
    if PACKAGES.iter().all(|(name, _)| dir.join("node_modules").join(name).exists()) {
        return Ok(".".into());
    }
    let pinned = PACKAGES.map(|(name, version)| format!("{name}@{version}"));
    let install = |folder: &Path| {
        let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        npm.args(["install", "--loglevel=error", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"]);
        finish(npm.arg(folder).args(&pinned), TIMEOUT)
    };
    let shelf = Shelf::named(&format!("js-{}", PACKAGES.map(|(_, version)| version).join("-")));
    let filled = shelf.and_then(|shelf| shelf.fill(&pinned.join(", "), console, install).map(|()| shelf.0));
    Ok(filled.map_err(|why| {
        error(dir, format!("found no tools to build JavaScript with, and npm {why}"))
            .with_help(format!("in the module's folder, run `npm install --save-dev {}`", pinned.join(" ")))
    })?)
}
