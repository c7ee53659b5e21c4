//! Builds a set of modules with `wardian build`, each after those that it depends on.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Result;
use crate::workspace::{Workspace, run};

struct Module {
    folder: PathBuf,
    name: String,
    dependencies: Vec<String>,
}

pub fn is_module(workspace: &Workspace, folder: &Path) -> bool {
    workspace.root.join(folder).join("module.toml").exists()
}

/// The modules' folders in `parent`. Both are relative to the root.
pub fn within(workspace: &Workspace, parent: &str) -> Result<Vec<PathBuf>> {
    let names = list(&workspace.root.join(parent))?.into_iter().map(|entry| entry.file_name());
    let mut folders: Vec<_> = names.map(|name| Path::new(parent).join(name)).collect();
    folders.retain(|folder| is_module(workspace, folder));
    folders.sort();
    Ok(folders)
}

/// Leaves `NAME.wasm` in `output` for each of `folders`, and no other module.
pub fn build(
    workspace: &Workspace,
    wardian: &Path,
    folders: Vec<PathBuf>,
    output: &str,
    deps: &[&str],
) -> Result {
    let read = |folder: PathBuf| match fs::read_to_string(workspace.root.join(&folder).join("module.toml")) {
        Ok(manifest) => Ok(Module::skim(folder, &manifest)),
        Err(why) => Err(format!("cannot read the manifest in {}: {why}", folder.display())),
    };
    let modules = in_order(folders.into_iter().map(read).collect::<Result<_>>()?);

    let folder = workspace.root.join(output);
    fs::create_dir_all(&folder).map_err(|why| format!("cannot make {output}: {why}"))?;
    for file in list(&folder)?.iter().map(fs::DirEntry::path) {
        let is_wanted = modules.iter().any(|module| file.ends_with(module.file_name()));
        if !is_wanted && file.extension().is_some_and(|extension| extension == "wasm") {
            fs::remove_file(&file).map_err(|why| format!("cannot remove {}: {why}", file.display()))?;
        }
    }
    for module in &modules {
        let mut command = workspace.command(wardian);
        command.arg("build").arg(&module.folder).arg("-o").arg(Path::new(output).join(module.file_name()));
        command.args(deps.iter().flat_map(|deps| ["--deps", deps]));
        // Here its result is only progress: standard output is for the task's own.
        run(command.stdout(io::stderr()))?;
    }
    Ok(())
}

pub fn list(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|why| format!("cannot list {}: {why}", folder.display())),
    }
}

/// A cycle comes out in any order, and `wardian check` is left to report it.
fn in_order(mut waiting: Vec<Module>) -> Vec<Module> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready =
            |module: &Module| waiting.iter().all(|other| !module.dependencies.contains(&other.name));
        ordered.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)));
    }
    ordered
}

impl Module {
    /// Reads as much TOML as this repository's manifests need. `wardian build` checks the whole.
    fn skim(folder: PathBuf, manifest: &str) -> Self {
        let word = |text: &str| {
            let text = text.trim_start_matches([' ', '"', '\'']);
            text.split([' ', '"', '\'', '.', ']']).next().unwrap_or_default().to_lowercase()
        };
        let (mut module, mut table) = (Self { folder, name: String::new(), dependencies: Vec::new() }, "");
        for line in manifest.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
            match line.split_once('=') {
                _ if line.starts_with('[') => {
                    table = line;
                    module.dependencies.extend(line.strip_prefix("[dependencies.").map(word));
                }
                Some((key, value)) if table == "[module]" && word(key) == "name" => module.name = word(value),
                Some((key, _)) if table == "[dependencies]" => module.dependencies.push(word(key)),
                _ => {}
            }
        }
        module
    }

    fn file_name(&self) -> String {
        format!("{}.wasm", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_built_after_its_dependencies() {
        let manifests = [
            "[module]\nname = \"Armor\" # worn\n[dependencies]\nhealth = { version = \"1\" }\nabsent = \"1\"",
            "[module]\nname = 'health'\n[dependencies.motion]\nversion = \"1\"",
            "[module]\nname=\"motion\"\n[access]\narmor = []\n[components.Tag]\nname = \"other\"",
        ];
        let modules = in_order(manifests.map(|manifest| Module::skim(PathBuf::new(), manifest)).into());
        let files: Vec<_> = modules.iter().map(Module::file_name).collect();
        assert_eq!(files, ["motion.wasm", "health.wasm", "armor.wasm"]);
    }
}
