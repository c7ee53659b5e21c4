//! Text in columns, and numbers as people read them.

use std::ops::Range;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

const MAX_NAME: usize = 32;

/// Lines of aligned cells. The columns in `numeric` are set to the right.
pub fn columns(rows: &[Vec<String>], numeric: Range<usize>) -> String {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max();
    let widths: Vec<usize> = (0..count).filter_map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let gap = " ".repeat(width - cell.width());
            if numeric.contains(&column) { format!("  {gap}{cell}") } else { format!("  {cell}{gap}") }
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn size(bytes: usize) -> String {
    match bytes {
        0..1024 => counted(bytes as u64, "byte"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        0x4000_0000.. => format!("{:.1} GiB", bytes as f64 / 1024.0 / 1024.0 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1024.0 / 1024.0),
    }
}

/// "1 prefab", "2 prefabs".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn entities(count: usize) -> String {
    if count == 1 { "1 entity".into() } else { format!("{count} entities") }
}

/// A name cut to a width that suits a column.
pub fn shortened(name: &str) -> String {
    match name.char_indices().nth(MAX_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}
