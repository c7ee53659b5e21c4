//! That what the manual points at is there.

use std::fs;

use crate::root;

#[test]
fn each_test_that_is_said_to_hold_a_promise_exists() {
    let page = fs::read_to_string(root().join("docs/security.md")).unwrap();
    let quoted = page.split('`').skip(1).step_by(2).filter_map(|name| name.split_once("::"));
    let tests: Vec<_> =
        quoted.filter(|(file, _)| file.bytes().all(|byte| byte.is_ascii_lowercase())).collect();
    for (file, test) in &tests {
        let source = fs::read_to_string(root().join(format!("tests/tests/wardian/{file}.rs"))).unwrap();
        assert!(source.contains(&format!("#[test]\nfn {test}()")), "{file}::{test}");
    }
    assert!(tests.len() > 20);
}
