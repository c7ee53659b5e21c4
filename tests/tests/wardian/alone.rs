//! For the tests that measure memory, which other tests would disturb.

use std::process::Command;

/// Runs a test in a process of its own, unless this is that process.
pub fn is_elsewhere(test: &str) -> bool {
    is_elsewhere_within(test, "unlimited")
}

/// The same, in a process that can allocate so many KiB.
pub fn is_elsewhere_within(test: &str, kib: &str) -> bool {
    if std::env::var_os("WARDIAN_TEST_ALONE").is_some() {
        return false;
    }
    let mut alone = Command::new("sh");
    alone.args(["-c", r#"ulimit -d "$0" && exec "$@""#, kib]).arg(std::env::current_exe().unwrap());
    let output = alone.args(["--exact", test]).env("WARDIAN_TEST_ALONE", "1").output().unwrap();
    crate::assert_has(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), "1 passed");
    true
}

/// Resident, and of address space.
pub fn kib_in_use() -> [u64; 2] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    ["VmRSS:", "VmSize:"].map(|key| {
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    })
}
