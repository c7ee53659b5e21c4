//! The `wardian` binary, run as a user runs it.

mod bad_input;
mod build;
mod check;
#[cfg(all(unix, feature = "postgres"))]
mod cluster;
mod compiler;
mod conformance;
mod dev;
mod frozen;
mod info;
mod inspector;
mod languages;
#[cfg(unix)]
mod manual;
mod mistakes;
#[cfg(unix)]
mod page;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
mod prefab;
mod project;
mod publishing;
#[cfg(unix)]
mod release;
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
