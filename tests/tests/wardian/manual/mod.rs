//! Runs each Rust example of the manual. `build.rs` cuts them out, and names them by page and heading.

use std::process::Command;
use std::{env, fs};

use wardian::{Builder, Host, Module};
use wardian_sdk::prelude::*;

use crate::{DT, assert_has, manifest, root};

/// An example as a module, with a test that has its items in scope.
macro_rules! example {
    ($name:ident $test:block) => {
        #[allow(dead_code, unused_imports, unused_variables)]
        mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));

            use super::*;

            #[test]
            fn runs() $test
        }
    };
}

mod references;

// They are modules of this one, so that a missing test can be told by its name.
include!("for_games.rs");
include!("for_modules.rs");

#[allow(unused_imports)]
mod every_example {
    include!(concat!(env!("OUT_DIR"), "/every_example.rs"));
}

fn with(name: &str, define: impl FnOnce(&mut Module)) -> Builder {
    Host::builder().native(Module::new(&manifest(name, &[]), define))
}

fn host(define: impl FnOnce(&mut Module)) -> Host {
    with("manual", define).build().unwrap()
}

/// What so many ticks log. None of them may have a fault.
fn logged(ticks: usize, host: &mut Host) -> Vec<String> {
    (0..ticks).flat_map(|_| crate::puppet::lines(host.tick(DT))).collect()
}

/// The files that a page shows, each of which has its path in a comment at its top.
fn files_of(page: &str) -> Vec<(String, Vec<u8>)> {
    let text = fs::read_to_string(root().join("docs").join(page)).unwrap().replace("\r\n", "\n");
    let blocks = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let files = blocks.filter(|(kind, _)| ["toml", "jsonc"].contains(kind));
    files.map(|(_, body)| (body.split_whitespace().nth(1).unwrap().into(), body.into())).collect()
}

/// For an example that names files. Runs this test again in a folder that has these, and gives what it prints.
/// In that second process it gives none.
fn printed_among(files: &[(impl AsRef<str>, Vec<u8>)]) -> Option<String> {
    if env::var_os("WARDIAN_TEST_ALONE").is_some() {
        return None;
    }
    let (folder, mut test) = (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
    fs::create_dir(folder.path().join("mods")).unwrap();
    files.iter().for_each(|(path, bytes)| fs::write(folder.path().join(path.as_ref()), bytes).unwrap());
    test.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]);
    let output = test.env("WARDIAN_TEST_ALONE", "1").current_dir(&folder).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_has(&printed, "1 passed");
    Some(printed)
}
