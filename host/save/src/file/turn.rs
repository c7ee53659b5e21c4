//! Lets one thread of this process at a time use a save's file.
//!
//! On Unix, closing any handle of a file gives up all the process's locks on it, those of SQLite included.

use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex};

static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static ENDED: Condvar = Condvar::new();

pub(super) struct Turn<'a>(&'a Path);

impl<'a> Turn<'a> {
    pub fn wait_for(resolved: &'a Path) -> Self {
        let mut all = IN_USE.lock();
        ENDED.wait_while(&mut all, |all| all.iter().any(|path| path == resolved));
        all.push(resolved.into());
        Self(resolved)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        IN_USE.lock().retain(|path| path != self.0);
        ENDED.notify_all();
    }
}
