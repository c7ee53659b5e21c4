//! A temporary folder to put modules in and run `wardian` from.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

pub struct Project(TempDir);

pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

const HEALTH: &str = r#"[module]
name = "health"
version = "1.1.0"

[components.Health]
public = "write"
fields.current = { type = "f32", default = 100 }
fields.max = { type = "f32", default = 100 }
"#;

const PETS: &str = r#"[module]
name = "pets"
version = "1.2.0"
description = "Cats and dogs"

[dependencies]
health = "^1.0"

[access]
read = ["health:*", "@tame"]
write = ["health:Health"]
spawn = ["health:animal"]

[components.Tame]
public = "write"
fields.collar = "owned-entity"
"#;

const CAT: &str = r#"{
  "inherit": "animal",
  "entities": {
    "root": { "Health": { "max": 9 }, "Tame": { "collar": "this:collar" } },
    "collar": { "Name": { "value": "A collar" } },
  }
}"#;

impl Project {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Two modules without code, `mods/health` and `mods/pets`.
    pub fn pets() -> Self {
        Self::empty()
            .with("mods/health/module.toml", HEALTH)
            .with("mods/health/prefabs/animal.prefab", r#"{ "entity": { "Health": { "current": 5 } } }"#)
            .with("mods/pets/module.toml", PETS)
            .with("mods/pets/prefabs/cat.prefab", CAT)
    }

    /// Has a module from `tests/modules` in `mods`, and a `policy.toml` that lets it move entities between sectors.
    #[cfg(unix)]
    pub fn of_test_module(name: &str, more_policy: &str) -> Self {
        let file = crate::languages::root().join(format!("target/test-modules/{name}.wasm"));
        Self::empty()
            .with(
                &format!("mods/{name}.wasm"),
                fs::read(file).expect("run the tests with `cargo xtask test`"),
            )
            .with("policy.toml", format!("defaults.allow.sectors = true\n{more_policy}"))
    }

    pub fn with(self, file: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    /// `wardian` with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wardian"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_remove("WARDIAN_LOG");
        command.env("WARDIAN_CACHE", self.path(".compiled"));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("thread 'main'"), "wardian panicked:\n{stderr}");
        assert!(!stdout.contains('\x1b') && !stderr.contains('\x1b'), "escapes in {stdout:?} or {stderr:?}");
        Self { status: output.status.code().expect("wardian was killed"), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn fails_saying(self, parts: &[&str]) -> Self {
        assert_eq!(self.status, 1, "{}", self.stderr);
        assert_says(&self.stderr, parts);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|why| panic!("{why} in:\n{}", self.stdout))
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}
