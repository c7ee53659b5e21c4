//! Compiling: its deadline, and the cache on disk. Each test has its own code, since worlds share theirs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wardian::{Builder, LoadError};

use crate::cast::limits;
use crate::wat::{SAY, Wat, said};
use crate::{DT, assert_has};

/// Compiling it takes milliseconds, which is far longer than no time at all.
fn saying(number: u64) -> Wat {
    let padding = "(func (drop (call $random)))".repeat(500);
    Wat::new("sayer").items(SAY).items(&padding).system(&format!("(call $say (i64.const {number}))"))
}

fn play(builder: Builder) -> Result<Vec<u64>, LoadError> {
    Ok(said(builder.build()?.tick(DT)))
}

/// With no time to compile in, a load can only be served by the cache.
fn from_cache(module: &Wat, dir: &Path) -> Builder {
    module.builder().cache(dir).limits(limits(|limits| limits.compile_time = Duration::ZERO))
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_second_start_needs_no_compiler_unless_the_code_or_the_mode_differs() {
    let (dir, module) = (tempfile::tempdir().unwrap(), saying(1));
    assert_eq!(play(module.builder().cache(dir.path())), Ok(vec![1]));
    assert_eq!(play(from_cache(&module, dir.path())), Ok(vec![1]));
    for other in [from_cache(&saying(2), dir.path()), from_cache(&module, dir.path()).cross_platform(true)] {
        assert_has(play(other).unwrap_err(), "(`compile_time`)");
    }
}

#[test]
fn a_damaged_entry_costs_one_compile() {
    let (dir, module) = (tempfile::tempdir().unwrap(), saying(3));
    play(module.builder().cache(dir.path())).unwrap();
    let entry = entries(dir.path()).remove(0);
    let whole = fs::read(&entry).unwrap();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let (middle, last) = (whole.len() / 2, whole.len() - 1);
    for damaged in [vec![], whole[..middle].to_vec(), flipped(0), flipped(39), flipped(middle), flipped(last)]
    {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(play(module.builder().cache(dir.path())), Ok(vec![3]));
        assert!(fs::read(&entry).unwrap() == whole);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(play(saying(4).builder().cache(file.path().join("below a file"))), Ok(vec![4]));
}

#[test]
fn many_may_fill_one_cache_at_once() {
    let (dir, module) = (tempfile::tempdir().unwrap(), saying(5));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(play(module.builder().cache(dir.path())), Ok(vec![5])));
        }
    });
    assert_eq!(entries(dir.path()).len(), 1);
    assert_eq!(play(from_cache(&module, dir.path())), Ok(vec![5]));
}

#[test]
fn a_slow_compile_is_abandoned_and_holds_up_no_other() {
    let loops = format!("(func (param i32) {})", "(loop (br_if 0 (local.get 0)))".repeat(4000));
    let builder = Wat::new("tarpit").items(&loops).builder();
    let error = play(builder.limits(limits(|limits| limits.compile_time = Duration::from_millis(20))));
    assert_has(error.unwrap_err(), "module `tarpit`: compiling it takes longer than the limit of 20ms");
    assert_eq!(play(saying(6).builder()), Ok(vec![6]));
}
