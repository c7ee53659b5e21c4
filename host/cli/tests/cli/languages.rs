//! What the tests of all languages share.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::{Output, Project};

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().into()
}

/// Whether `wardian build` can get this language's tools here.
pub fn can_build(language: &str) -> bool {
    let (program, arguments): (_, &[_]) = match language {
        "c" | "python" => ("python3", &["-m", "pip", "--version"]),
        "js" => ("npm", &["--version"]),
        _ => return true,
    };
    let is_there = Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success());
    if !is_there {
        assert!(std::env::var_os("WARDIAN_REQUIRE_LANGUAGES").is_none(), "`{program}` is missing");
        eprintln!("skipped: building {language} needs `{program} {}`", arguments.join(" "));
    }
    is_there
}

/// Has a command share cargo's files and compiled interpreters with the others, since those take long.
pub fn sharing(mut command: Command) -> Command {
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
    command.env("WARDIAN_CACHE", shared.join("compiled")).env("CARGO_TARGET_DIR", shared.parent().unwrap());
    command.env("CARGO_TERM_COLOR", "never");
    command
}

impl Project {
    pub fn run_sharing(&self, line: &str) -> Output {
        Output::of(&mut sharing(self.command(line)))
    }

    /// Has the module `lamps`, as `wardian new` makes it.
    pub fn lamps(language: &str) -> Self {
        let project = Self::empty();
        project.run(&format!("new lamps --lang {language}")).succeeds();
        project
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = String::from_utf8(self.read(file)).unwrap();
        assert!(text.contains(old), "no {old:?} in:\n{text}");
        std::fs::write(self.path(file), text.replace(old, new)).unwrap();
    }
}

/// `wardian`, run from the repository's root.
pub fn in_repository(line: &str) -> Command {
    let mut command = sharing(Command::new(env!("CARGO_BIN_EXE_wardian")));
    command.args(line.split_whitespace()).current_dir(root());
    command
}
