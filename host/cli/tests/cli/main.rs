//! The `wardian` binary, run as a user runs it.

mod bad_input;
mod build;
mod check;
#[cfg(all(unix, feature = "postgres"))]
mod cluster;
mod compiler;
mod conformance;
mod dev;
mod info;
mod inspector;
mod languages;
mod mistakes;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
mod prefab;
mod project;
mod publishing;
mod run;
mod running;
mod rust_modules;
#[cfg(unix)]
mod saves;
mod scenarios;
mod scene;
mod terasology;
mod trace;
#[cfg(unix)]
mod tutorials;
mod usage;
mod watch;
