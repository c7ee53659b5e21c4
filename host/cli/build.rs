//! Lists the files that the binary carries: the SDKs, the contract, and the templates of `wardian new`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const CARRIED: [&str; 4] = ["Cargo.toml", "Cargo.lock", "wit", "guest-sdk"];

fn main() -> io::Result<()> {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("../..");
    let (mut waiting, mut files) = (Vec::from(CARRIED.map(String::from)), Vec::new());
    CARRIED.iter().for_each(|path| println!("cargo::rerun-if-changed=../../{path}"));
    while let Some(path) = waiting.pop() {
        if root.join(&path).is_file() {
            files.push(format!("({path:?}, include_str!({:?})),\n", root.join(&path)));
            continue;
        }
        for entry in fs::read_dir(root.join(&path))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && !["__pycache__", "node_modules", "target"].contains(&name.as_str()) {
                waiting.push(format!("{path}/{name}"));
            }
        }
    }
    files.sort();
    let list = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("carried.rs");
    fs::write(list, format!("[{}]", files.concat()))
}
