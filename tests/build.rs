//! Cuts the Rust examples out of the manual, for `tests/wardian/manual` to run.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Their examples are whole crates, which the program's tests build.
const TUTORIALS: [&str; 2] = ["embedding", "rust"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../docs\ncargo::rerun-if-changed=../README.md");
    let (out, mut names) = (PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()), Vec::new());
    // `cargo package` builds this crate away from the manual.
    let Ok(docs) = fs::read_dir("../docs") else { return Ok(()) };
    let pages = docs.flatten().map(|entry| entry.path()).chain(["../README.md".into()]);
    for page in pages.filter(|page| page.extension().is_some_and(|found| found == "md")) {
        for (name, code) in examples(&page)? {
            fs::write(out.join(format!("{name}.rs")), code)?;
            names.push(name);
        }
    }
    // This fails to compile unless each example has a test, and a heading of its own.
    fs::write(out.join("every_example.rs"), format!("use super::{{{}}};", names.join(", ")))
}

/// Each is named after its page and its heading.
fn examples(page: &Path) -> io::Result<Vec<(String, String)>> {
    let stem = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let (text, mut found, mut name) = (fs::read_to_string(page)?, Vec::new(), stem.clone());
    let mut lines = text.lines().filter(|_| !TUTORIALS.contains(&&*stem));
    while let Some(line) = lines.next() {
        if let Some(heading) = line.strip_prefix("## ") {
            name = format!("{stem}_{}", heading.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_"));
        } else if line.starts_with("```rust") {
            found.push((
                name.clone(),
                Vec::from_iter(lines.by_ref().take_while(|line| *line != "```")).join("\n"),
            ));
        }
    }
    Ok(found)
}
