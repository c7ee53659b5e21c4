//! The blocks of a page of the manual, and a shell to type them into.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::languages::{root, sharing};
use crate::project::Output;

pub struct Block {
    pub kind: String,
    pub body: String,
}

pub fn blocks(page: &str) -> Vec<Block> {
    let text = fs::read_to_string(root().join(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(kind, body)| Block { kind: kind.into(), body: body.into() }).collect()
}

impl Block {
    /// Writes it to the path in its first line.
    pub fn write(&self, folder: &Path) {
        let file = folder.join(self.body.split_whitespace().nth(1).unwrap());
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, &self.body).unwrap();
    }
}

/// It has `wardian` and the examples on its path, and the checkout in `$WARDIAN`.
pub fn shell(script: &str, folder: &Path) -> Command {
    let programs = Path::new(env!("CARGO_BIN_EXE_wardian")).parent().unwrap();
    let others: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
    let path = env::join_paths([programs.into(), programs.join("examples")].into_iter().chain(others));
    let mut shell = sharing(Command::new("sh"));
    shell.arg("-ec").arg(script).current_dir(folder).env("PATH", path.unwrap()).env("WARDIAN", root());
    shell
}

/// Gives all that a script says. A command that would go on until Ctrl-C ends after two ticks.
#[track_caller]
pub fn type_in(script: &str, folder: &Path) -> String {
    let bounded = script.lines().map(|line| match ["wardian run ", "wardian dev "].map(|it| line.find(it)) {
        [Some(at), _] | [_, Some(at)] if !line.contains("--ticks") => {
            format!("{} --ticks 2{}\n", &line[..at + 11], &line[at + 11..])
        }
        _ => format!("{line}\n"),
    });
    let output = Output::of(&mut shell(&bounded.collect::<String>(), folder));
    assert_eq!(output.status, 0, "{script}\n{}{}", output.stdout, output.stderr);
    output.stdout + &output.stderr
}
