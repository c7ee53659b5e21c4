//! Where the sources and the builds are, and how to run programs on them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::Result;

pub struct Workspace {
    pub root: PathBuf,
    /// Where cargo builds, which need not be `target` in the root.
    builds: PathBuf,
}

impl Workspace {
    pub fn locate() -> Result<Self> {
        // The value at run time comes first, since several checkouts may share one build of this program.
        let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
        let program = env::current_exe().map_err(|why| format!("cannot find this program's file: {why}"))?;
        match (Path::new(&package).parent(), program.ancestors().nth(2)) {
            (Some(root), Some(builds)) => Ok(Self { root: root.into(), builds: builds.into() }),
            _ => Err("run this as `cargo xtask`".into()),
        }
    }

    /// A program that runs in the root.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root);
        // It may be relative to the folder that the user is in.
        if env::var_os("CARGO_TARGET_DIR").is_some() {
            command.env("CARGO_TARGET_DIR", &self.builds);
        }
        command
    }

    pub fn cargo(&self) -> Command {
        self.command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()).as_ref())
    }

    /// A program that cargo built in this profile's folder.
    pub fn binary(&self, name: &str, profile: &str) -> PathBuf {
        binary_under(&self.builds, name, profile)
    }

    /// Where `cargo package` leaves a file.
    pub fn packaged(&self, file: &str) -> PathBuf {
        self.builds.join("package").join(file)
    }

    /// Sees to it that the binary is under `target` in the root, where the docs say that it is.
    pub fn publish_binary(&self, profile: &str) -> Result<PathBuf> {
        let (built, promised) =
            (self.binary("wardian", profile), binary_under(&self.root.join("target"), "wardian", profile));
        let copy = || -> io::Result<()> {
            if promised.canonicalize().ok() == Some(built.canonicalize()?) {
                return Ok(());
            }
            promised.parent().map_or(Ok(()), fs::create_dir_all)?;
            // A running program's file can be replaced, but not written to.
            let draft = promised.with_extension("part");
            fs::copy(&built, &draft)?;
            fs::rename(&draft, &promised)
        };
        copy().map_err(|why| format!("cannot copy {} to {}: {why}", built.display(), promised.display()))?;
        Ok(promised)
    }
}

fn binary_under(target: &Path, name: &str, profile: &str) -> PathBuf {
    target.join(profile).join(format!("{name}{}", env::consts::EXE_SUFFIX))
}

pub fn run(command: &mut Command) -> Result {
    let program = Path::new(command.get_program()).file_stem().unwrap_or_default();
    let words: Vec<_> =
        [program].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    let line = words.join(" ");
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{line}` failed ({status})")),
        Err(why) => Err(format!("`{line}` cannot be run: {why}")),
    }
}
