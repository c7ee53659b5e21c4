//! Has `cargo test` play `tests/*.test` too. Add any `--deps` that the module needs.

#[test]
fn scenarios() {
    let status = std::process::Command::new("wardian").args(["test"]).status();
    assert!(status.expect("`wardian` must be on the path").success());
}
