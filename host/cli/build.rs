//! Lists the files that the binary carries: the SDKs, the contract, and the templates of `wardian new`.
//!
//! `carried` has links to them, which `cargo package` follows. It would leave out a folder with a
//! `Cargo.toml`, so such a name ends in `.in` there.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const SKIPPED: [&str; 4] = ["Thumbs.db", "__pycache__", "node_modules", "target"];

fn main() -> io::Result<()> {
    let [package, out] =
        ["CARGO_MANIFEST_DIR", "OUT_DIR"].map(|name| PathBuf::from(env::var_os(name).unwrap_or_default()));
    let mut files = Vec::new();
    list(&package.join("carried"), "", &mut files)?;
    files.sort();
    fs::write(out.join("carried.rs"), format!("[{}]", files.concat()))
}

fn list(folder: &Path, prefix: &str, files: &mut Vec<String>) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", folder.display());
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || SKIPPED.contains(&name.as_str()) {
            continue;
        }
        let (source, path) = (follow(folder, &name), format!("{prefix}{}", name.trim_end_matches(".in")));
        match source.is_dir() {
            true => list(&source, &format!("{path}/"), files)?,
            false => files.push(format!("({path:?}, include_str!({source:?})),\n")),
        }
    }
    Ok(())
}

/// Where git may make no links, as on Windows, it writes each one's target into a file.
fn follow(folder: &Path, name: &str) -> PathBuf {
    let target = fs::read_to_string(folder.join(name)).ok().filter(|text| text.starts_with("../"));
    folder.join(target.as_deref().unwrap_or(name))
}
