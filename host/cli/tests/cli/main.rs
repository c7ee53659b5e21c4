//! The `wardian` binary, run as a user runs it.

mod bad_input;
mod build;
mod check;
mod compiler;
mod info;
mod prefab;
mod project;
mod run;
mod rust_modules;
mod scene;
mod terasology;
mod usage;
mod watch;
