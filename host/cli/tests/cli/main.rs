//! The `wardian` binary, run as a user runs it.

mod build;
mod info;
mod project;
mod usage;
