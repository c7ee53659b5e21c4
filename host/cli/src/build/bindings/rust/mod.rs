//! One Rust module for each dependency, all in `deps.rs`.

mod items;
mod values;

use wardian_store::Schema;

use super::{NOTICE, TooLarge};

const END: &str = "\n}\n";

pub fn header() -> String {
    format!(
        "//! The types of the modules that this one depends on.\n//!\n//! {NOTICE}\n\n\
         #![allow(dead_code, missing_docs, nonstandard_style, unused_imports)]\n\
         #![allow(clippy::all, clippy::pedantic, rustdoc::all)]\n"
    )
}

fn start(name: &str) -> String {
    format!("\n#[rustfmt::skip]\npub mod {name} {{\n")
}

pub fn write(name: &str, schemas: &[&Schema]) -> Result<String, TooLarge> {
    Ok(format!("{}    use ::wardian_sdk::prelude::*;\n{}}}\n", start(name), items::write(schemas)?))
}

/// A dependency's Rust module in an earlier text.
pub fn find(name: &str, earlier: &str) -> Option<String> {
    let (body, _) = earlier.split_once(&start(name))?.1.split_once(END)?;
    Some(format!("{}{body}{END}", start(name)))
}
