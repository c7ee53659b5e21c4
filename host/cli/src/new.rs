//! `wardian new`: a module that works, with a test.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use wardian_world::content::{MODULE_NAME_RULE, is_valid_module_name, printable};

use crate::console::{Console, Failure};
use crate::files::{self, error};
use crate::language::Language;
use crate::sdk;

#[derive(clap::Args)]
pub struct Arguments {
    /// The module's name, or a path that ends in it
    name: PathBuf,
    /// The language of its code
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    lang: Language,
}

pub fn run(Arguments { name: dir, lang }: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if !is_valid_module_name(&name) || name == wardian_abi::BUILT_IN_MODULE {
        return Err(error(dir, format!("`{name}` cannot be a module's name"))
            .with_help(MODULE_NAME_RULE)
            .into());
    }
    if dir.symlink_metadata().is_ok() && !fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none())
    {
        return Err(error(dir, "this exists already").with_help("choose another name, or remove it").into());
    }
    // A language's own files come last, and so replace the common ones.
    let own = format!("guest-sdk/templates/{}", lang.key());
    for (path, text) in sdk::under("guest-sdk/templates/common").chain(sdk::under(&own)) {
        // Under its real name, it would have an effect on this repository.
        let path = path.replace("gitignore", ".gitignore");
        files::replace(&dir.join(path), text.replace("MODULE_NAME", &name).as_bytes())?;
    }
    if *lang == Language::Rust {
        // These are the releases that the SDK was tested with. Cargo drops those that it does not need.
        files::replace(&dir.join("Cargo.lock"), sdk::file("Cargo.lock").as_bytes())?;
    }
    sdk::unpack(*lang, dir)?;

    let folder = printable(&dir.to_string_lossy());
    match console.json {
        true => console.print_json(json!({ "name": name, "folder": folder, "language": lang.key() })),
        false => console.print(&format!(
            "made {name} in {folder}. In that folder:\n  \
             wardian test               builds it, and plays tests/*.test\n  \
             wardian dev --spawn lamp   runs it, and reloads it whenever you save"
        )),
    }
    Ok(())
}
