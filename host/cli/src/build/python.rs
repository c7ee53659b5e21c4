//! Makes a wasm component of a module's Python, the SDK and an interpreter, by componentize-py.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use super::installer::{self, answer, from_pypi, is_like};
use crate::console::{Console, Failure};
use crate::files::{self, error};
use crate::language::Language;
use crate::sdk;

const COMPONENTIZE: &str = "0.25.1";

pub fn compile(dir: &Path, console: &Console) -> Result<Vec<u8>, Failure> {
    let (source, sdk) = (dir.join("src"), sdk::unpack(Language::Python, dir)?);
    let [output, stamp] = ["python.wasm", "python.stamp"].map(|name| Path::new(sdk::FOLDER).join(name));
    // No two builds give the same bytes, so a needless one would cost the host a compile too.
    let inputs = fingerprint(&source)?;
    if files::text(&dir.join(&stamp)).is_none_or(|old| old != inputs) || !dir.join(&output).exists() {
        let mut command = find_componentize(dir, console)?;
        files::replace(&dir.join(&stamp), b"")?;
        command.current_dir(dir).env_remove("VIRTUAL_ENV").args(["--quiet", "--wit-path"]);
        command.arg(Path::new(sdk::FOLDER).join("wit/wardian.wit")).args([
            "--world",
            "module",
            "componentize",
        ]);
        command
            .args(["wardian_entry", "--python-path", "src", "--python-path"])
            .arg(sdk)
            .arg("-o")
            .arg(&output);
        super::run_compiler(&mut command, &source, console, |_, _| None)?;
        files::replace(&dir.join(stamp), inputs.as_bytes())?;
    }
    files::read(&dir.join(output))
}

fn fingerprint(source: &Path) -> Result<String, Failure> {
    let mut hasher = DefaultHasher::new();
    (COMPONENTIZE, Vec::from_iter(sdk::files_of(Language::Python))).hash(&mut hasher);
    for file in files::below(source) {
        (file.strip_prefix(source).ok(), files::read(&file)?).hash(&mut hasher);
    }
    Ok(hasher.finish().to_string())
}

fn find_componentize(dir: &Path, console: &Console) -> Result<Command, Failure> {
    if answer("componentize-py", &["--version"]).is_some_and(|found| is_like(&found, COMPONENTIZE)) {
        return Ok(Command::new("componentize-py"));
    }
    let python =
        installer::python().ok_or_else(|| "there is no Python with pip to install it with".to_owned());
    let found = python.and_then(|python| Ok((python, from_pypi("componentize-py", COMPONENTIZE, console)?)));
    let (python, folder) = found.map_err(|why| {
        error(dir, format!("found no componentize-py {COMPONENTIZE} to build Python with, and {why}")).with_help(format!(
            "install Python 3.9 or later with pip and build again, or run `pipx install componentize-py=={COMPONENTIZE}`"
        ))
    })?;
    let mut command = Command::new(python);
    // `-I` keeps the module's own files from standing in for Python's.
    command.args([
        "-I",
        "-c",
        "import sys; sys.path.insert(0, sys.argv.pop(1)); import componentize_py as c; c.script()",
    ]);
    command.arg(folder);
    Ok(command)
}
