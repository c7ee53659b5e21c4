//! The languages that `wardian` can build.

use std::path::Path;

use crate::console::Failure;
use crate::files::{self, error};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Language {
    #[default]
    Rust,
    C,
    #[value(alias = "py")]
    Python,
    /// TypeScript or JavaScript
    #[value(aliases = ["ts", "typescript", "javascript"])]
    Js,
    /// Components and prefabs, with no code
    Data,
    /// Any other, which its own tools have compiled to [`PREBUILT`].
    #[value(skip)]
    Prebuilt,
}

pub const PREBUILT: &str = "code.wasm";

impl Language {
    /// What `--lang` and the SDK's folder call it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::C => "c",
            Self::Python => "python",
            Self::Js => "js",
            Self::Data => "data",
            Self::Prebuilt => "prebuilt",
        }
    }

    /// That of the folder of the module `name`.
    pub fn of(dir: &Path, name: &str) -> Result<Self, Failure> {
        let (source, has) = (dir.join("src"), |path: &str| dir.join(path).exists());
        // A crate may well have C or scripts among its files.
        if has("Cargo.toml") {
            return Ok(Self::Rust);
        } else if has(PREBUILT) && name != "code" {
            return Ok(Self::Prebuilt);
        }
        let signs = [
            (Self::C, files::below(&source).iter().any(|file| files::has_extension(file, "c"))),
            (Self::Python, has("src/main.py")),
            (Self::Js, has("src/main.ts") || has("src/main.js")),
        ];
        match signs.iter().filter(|(_, is_there)| *is_there).collect::<Vec<_>>()[..] {
            [(language, _)] => Ok(*language),
            [] if !source.is_dir() => Ok(Self::Data),
            [] => {
                let help = "expected a `Cargo.toml`, `src/main.py`, `src/main.ts`, `src/main.js` or a `.c` file in \
                            `src`, or else a `code.wasm`; a module with no code has no `src`";
                Err(error(dir, "the module has a `src` folder, but nothing to build it from")
                    .with_help(help)
                    .into())
            }
            [(first, _), (second, _), ..] => {
                let message =
                    format!("expected one language, found both {} and {}", first.key(), second.key());
                Err(error(&source, message).with_help("make a module for each").into())
            }
        }
    }
}
