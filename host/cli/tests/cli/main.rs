//! The `wardian` binary, run as a user runs it.

mod bad_input;
mod build;
mod check;
mod compiler;
mod conformance;
mod dev;
mod info;
mod languages;
mod mistakes;
mod prefab;
mod project;
mod run;
mod running;
mod rust_modules;
mod scenarios;
mod scene;
mod terasology;
#[cfg(unix)]
mod tutorials;
mod usage;
mod watch;
