//! Where in the source an instruction came from.
//!
//! DWARF can make a reader do any amount of work. So it is read once, with the compile, into plain
//! sorted tables, and a fault only searches those.

mod dwarf;

use serde::{Deserialize, Serialize};

/// A file and a line.
pub(crate) type Place<'a> = (&'a str, u32);

/// How deep inlined functions are followed.
const MAX_DEPTH: u32 = 32;

/// Offsets count from the start of the wasm file.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Lines {
    /// The names of files and functions.
    texts: Vec<String>,
    /// By offset. Each holds until the next.
    rows: Vec<(u32, Spot)>,
    /// By depth, then by start.
    inlined: Vec<Inlined>,
}

/// Line 0 stands for none.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Spot {
    file: u32,
    line: u32,
}

/// A stretch of code that came from another function.
#[derive(Serialize, Deserialize)]
struct Inlined {
    depth: u32,
    start: u32,
    end: u32,
    name: u32,
    call: Spot,
}

impl Lines {
    /// The functions that are inlined at an offset, innermost first and each with its place, and
    /// the place in the function that holds them all.
    pub fn find(&self, offset: usize) -> (Vec<(&str, Option<Place<'_>>)>, Option<Place<'_>>) {
        let offset = u32::try_from(offset).unwrap_or(u32::MAX);
        let at_depth = |depth| {
            let before = self.inlined.partition_point(|it| (it.depth, it.start) <= (depth, offset));
            self.inlined[..before].last().filter(|it| it.depth == depth && offset < it.end)
        };
        let chain: Vec<_> = (0..MAX_DEPTH).map_while(at_depth).collect();
        let before = self.rows.partition_point(|(start, _)| *start <= offset);
        let mut spot = self.rows[..before].last().map(|(_, spot)| *spot).unwrap_or_default();
        let frames = chain
            .into_iter()
            .rev()
            .map(|inlined| (self.text(inlined.name), self.place(std::mem::replace(&mut spot, inlined.call))));
        (frames.collect(), self.place(spot))
    }

    fn text(&self, index: u32) -> &str {
        self.texts.get(index as usize).map_or("?", String::as_str)
    }

    fn place(&self, spot: Spot) -> Option<Place<'_>> {
        (spot.line != 0).then(|| (self.text(spot.file), spot.line))
    }
}
