//! Source lines in backtraces, from DWARF that is written here by hand.

use wardian_abi::split_mix;

use crate::DT;
use crate::wat::Wat;

/// A DWARF 4 unit that puts all of the code at `src/moon.rs:12`, inlined from `wax` at line 40.
fn dwarf() -> [(&'static str, Vec<u8>); 3] {
    let sized = |bytes: Vec<u8>| [(bytes.len() as u32).to_le_bytes().to_vec(), bytes].concat();
    let abbreviations = [
        &b"\x01\x11\x01\x10\x17\0\0"[..], // a unit, with its line program
        b"\x02\x2e\0\x03\x08\0\0",        // a function, with its name
        b"\x03\x1d\0\x31\x13\x11\x01\x12\x06\x58\x0b\x59\x0b\0\0", // inlined: origin, range, file, line
        b"\0",
    ];
    let info = [
        &b"\x04\0\0\0\0\0\x04"[..],
        b"\x01\0\0\0\0",
        b"\x02wax\0",
        b"\x03\x10\0\0\0\x01\0\0\0\x60\0\0\0\x01\x28\0",
    ];
    let header = b"\x01\x01\x01\xfb\x0e\x0d\0\x01\x01\x01\x01\0\0\0\x01\0\0\x01src\0\0moon.rs\0\x01\0\0\0";
    // Address 1, line 12, a row, 96 bytes on, the end.
    let program = b"\0\x05\x02\x01\0\0\0\x03\x0b\x01\x02\x60\0\x01\x01";
    let line = [&b"\x04\0"[..], &sized(header.to_vec()), program].concat();
    [("abbrev", abbreviations.concat()), ("info", sized(info.concat())), ("line", sized(line))]
}

fn backtrace(sections: &[(&str, Vec<u8>)]) -> Vec<String> {
    let module = sections.iter().fold(Wat::new("moon").system("unreachable"), |module, (name, bytes)| {
        let bytes: String = bytes.iter().map(|byte| format!("\\{byte:02x}")).collect();
        module.items(&format!(r#"(@custom ".debug_{name}" "{bytes}")"#))
    });
    module.builder().build().unwrap().tick(DT).faults.remove(0).backtrace
}

#[test]
fn a_frame_has_its_file_and_line_and_what_was_inlined_there() {
    assert_eq!(backtrace(&[]), ["run-system"]);
    assert_eq!(backtrace(&dwarf()), ["wax (src/moon.rs:12)", "run-system (src/moon.rs:40)"]);
}

#[test]
fn damaged_dwarf_costs_only_the_lines() {
    for seed in 0..100 {
        let mut sections = dwarf();
        for change in 0..2 {
            let [section, place, value, ..] = split_mix(seed, change).to_le_bytes();
            let bytes = &mut sections[usize::from(section) % 3].1;
            let place = usize::from(place) % bytes.len();
            bytes[place] = value;
        }
        let frames = backtrace(&sections);
        assert!(frames.last().unwrap().starts_with("run-system"), "seed {seed}: {frames:?}");
    }
}

#[test]
fn inlining_without_end_is_followed_only_so_far() {
    let [mut abbreviations, mut info, line] = dwarf();
    // Each inlined function now holds the next.
    abbreviations.1[16] = 1;
    let inlined = info.1[21..36].repeat(50_000);
    info.1.splice(21..36, inlined);
    let len = info.1.len() as u32 - 4;
    info.1[..4].copy_from_slice(&len.to_le_bytes());
    let frames = backtrace(&[abbreviations, info, line]);
    assert_eq!((frames.len(), &frames[31][..]), (32, "wax (src/moon.rs:40)"));
}
