//! Where `wardian` keeps what it can make again.

use std::env;
use std::path::PathBuf;

/// `wardian` in the user's cache folder.
pub fn folder() -> Option<PathBuf> {
    let named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let home = env::home_dir().map(|home| home.join(".cache"));
    Some(named.chain(home).find(|path| path.is_absolute())?.join("wardian"))
}

/// The folder of the modules' compiled code.
pub fn compiled_code() -> Option<PathBuf> {
    let named = env::var_os("WARDIAN_CACHE").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| Some(folder()?.join("compiled")))
}
