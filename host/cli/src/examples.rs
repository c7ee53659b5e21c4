//! What `--help` ends with. A test runs every line, with the sample game as `mods`.

pub const ALL: &str = "Examples:
  wardian new lamps --lang python     # make a module
  wardian test lamps                  # build it, and play its tests
  wardian run mods lamps --ticks 600  # run it with a game's modules

Each command has more under its own --help.";

pub const NEW: &str = "Examples:
  wardian new torches              # in Rust
  wardian new candles --lang data  # with no code";

pub const BUILD: &str = "Examples:
  wardian build lamps  # writes lamps/lamps.wasm
  wardian build lamps --deps mods -o lamps.wasm";

pub const TEST: &str = "Examples:
  wardian test lamps --deps mods
  wardian test lamps --only oil  # the tests with this in their names";

pub const DEV: &str = "Examples:
  wardian dev lamps --spawn lamp
  wardian dev lamps --with mods --inspect  # within a game, with the inspector";

pub const RUN: &str = "Examples:
  wardian run mods --spawn fox=20 --ticks 600 --seed 7
  wardian run mods --ticks 60 --save a.save --record run.tape
  wardian run mods --ticks 60 --load a.save --save b.save
  wardian run mods --watch --inspect  # until Ctrl-C";

pub const CHECK: &str = "Examples:
  wardian check mods --strict
  wardian check mods --upgrade lamps.wasm  # what loading it would change";

pub const PREFAB: &str = "Example:
  wardian prefab terrarium:fox mods --why";

pub const INFO: &str = "Example:
  wardian info mods/armor.wasm";

pub const SAVE: &str = "Examples:
  wardian save info a.save
  wardian save verify a.save
  wardian save dump a.save --json
  wardian save diff a.save b.save";

pub const REPLAY: &str = "Example:
  wardian replay run.tape mods";

pub const COMPLETIONS: &str = "Example:
  wardian completions bash > wardian.bash  # then read it with `source`";
