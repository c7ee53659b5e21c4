//! Text in columns.

use std::ops::Range;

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

/// A name cut to a width that suits a column.
pub fn shortened(name: &str) -> String {
    match name.char_indices().nth(MAX_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}
