//! For the tests that measure memory, which other tests would disturb.

use std::process::Command;

/// Runs a test in a process of its own, unless this is that process.
pub fn is_elsewhere(test: &str) -> bool {
    if std::env::var_os("WARDIAN_TEST_ALONE").is_some() {
        return false;
    }
    let mut alone = Command::new(std::env::current_exe().unwrap());
    let output = alone.args(["--exact", test]).env("WARDIAN_TEST_ALONE", "1").output().unwrap();
    crate::assert_has(String::from_utf8_lossy(&output.stdout), "1 passed");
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
