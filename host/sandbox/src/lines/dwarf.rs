//! Reads a stranger's DWARF, without recursion and within bounds. What does not fit is left out.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use gimli::{AttributeValue, EndianSlice, LittleEndian, Reader as _};
use wasmparser::{Parser, Payload};

use super::{Inlined, Lines, MAX_DEPTH, Spot};
use crate::failure::demangle;

const MAX_TIME: Duration = Duration::from_secs(10);
/// Rows, stretches and functions together.
const MAX_ENTRIES: usize = 2_000_000;
const MAX_TEXTS: usize = 100_000;
const MAX_PATH: usize = 200;

/// gimli unpacks a table from one of these in a single step, to a hundred times its size.
const MAX_SECTIONS: [(&str, usize); 2] = [(".debug_abbrev", 1 << 20), (".debug_line", 8 << 20)];

/// No text has this index.
const UNKNOWN: u32 = u32::MAX;

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a, 'b> = gimli::UnitRef<'b, Slice<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

impl Lines {
    /// Takes about `time` at most.
    pub fn read(wasm: &[u8], time: Duration) -> Self {
        let (lines, texts, code, functions, origins, files) = Default::default();
        let deadline = Instant::now() + time.min(MAX_TIME);
        let mut reader = Reader { lines, texts, deadline, entries: 0, code, functions, origins, files };
        // A module that runs is worth more than its line numbers, whatever gimli makes of them.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| reader.file(wasm)));
        let mut lines = reader.lines;
        // Where one sequence ends and the next begins, the beginning holds.
        lines.rows.sort_by_key(|(offset, spot)| (*offset, spot.line != 0));
        lines.inlined.sort_by_key(|it| (it.depth, it.start));
        lines
    }
}

/// How a function's entry gives its name.
#[derive(Clone, Copy)]
enum Naming<'a> {
    Own(Slice<'a>),
    /// By the entry at this offset.
    Like(usize),
}

/// A method that gives none has met damage or a bound.
struct Reader<'a> {
    lines: Lines,
    texts: HashMap<String, u32>,
    deadline: Instant,
    entries: usize,
    /// Where this core module's code lies. Its addresses count from there.
    code: Range<u64>,
    /// This core module's functions, by the offsets of their entries.
    functions: HashMap<usize, Naming<'a>>,
    /// For each of its stretches. An origin may lie in a later unit, so names are looked up last.
    origins: Vec<Option<Naming<'a>>>,
    /// This unit's files, as texts.
    files: HashMap<u64, u32>,
}

impl<'a> Reader<'a> {
    fn file(&mut self, wasm: &'a [u8]) {
        let mut sections = HashMap::new();
        for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
            match payload {
                Payload::Version { .. } => sections.clear(),
                Payload::CodeSectionStart { range, .. } => self.code = range.start as u64..range.end as u64,
                Payload::CustomSection(it) if it.name().starts_with(".debug_") && sections.len() < 64 => {
                    sections.insert(it.name(), it.data());
                }
                Payload::End(_) => {
                    self.module(&std::mem::take(&mut sections));
                    self.code = 0..0;
                }
                _ => {}
            }
        }
    }

    fn module(&mut self, sections: &HashMap<&str, &'a [u8]>) {
        let section = |name: &str| sections.get(name).copied().unwrap_or_default();
        if MAX_SECTIONS.iter().any(|(name, most)| section(name).len() > *most) {
            return;
        }
        let load = |id: gimli::SectionId| {
            Ok::<_, std::convert::Infallible>(Slice::new(section(id.name()), LittleEndian))
        };
        let Ok(dwarf) = gimli::Dwarf::load(load);
        let (first, mut headers) = (self.lines.inlined.len(), dwarf.units());
        while let (Some(()), Ok(Some(header))) = (self.step(), headers.next()) {
            if let Ok(unit) = dwarf.unit(header) {
                self.files = HashMap::new();
                self.rows(unit.unit_ref(&dwarf));
                self.tree(unit.unit_ref(&dwarf));
            }
        }
        for (index, origin) in (first..).zip(std::mem::take(&mut self.origins)) {
            self.lines.inlined[index].name = self.name(origin).unwrap_or(UNKNOWN);
        }
        self.functions = HashMap::new();
    }

    fn step(&self) -> Option<()> {
        (self.entries < MAX_ENTRIES && Instant::now() < self.deadline).then_some(())
    }

    /// The linker leaves the code that it dropped at 0, or far past the end.
    fn offset(&self, address: u64) -> Option<u32> {
        let offset = self.code.start.checked_add(address).filter(|at| address != 0 && *at <= self.code.end);
        offset?.try_into().ok()
    }

    fn rows(&mut self, unit: Unit<'a, '_>) -> Option<()> {
        let mut rows = unit.line_program.clone()?.rows();
        let (mut is_live, mut last) = (None, Spot::default());
        while let Some((_, row)) = self.step().and_then(|()| rows.next_row().ok())? {
            let offset = self.offset(row.address());
            let offset = offset.filter(|_| is_live != Some(false));
            is_live = (!row.end_sequence()).then_some(offset.is_some());
            let Some(offset) = offset else { continue };
            let line = row.line().filter(|_| !row.end_sequence()).map_or(0, u64::from);
            let spot = self.spot(unit, row.file_index(), line);
            if spot != last {
                self.lines.rows.push((offset, spot));
                (self.entries, last) = (self.entries + 1, spot);
            }
        }
        Some(())
    }

    fn tree(&mut self, unit: Unit<'a, '_>) -> Option<()> {
        // The depths in the tree of the inlined functions around this entry.
        let (mut entries, mut around) = (unit.entries(), Vec::new());
        while let Some(entry) = self.step().and_then(|()| entries.next_dfs().ok())? {
            around.truncate(around.partition_point(|depth| *depth < entry.depth()));
            if entry.tag() == gimli::DW_TAG_subprogram {
                let offset = entry.offset().to_debug_info_offset(&unit.header)?.0;
                self.functions.extend(naming(unit, entry).map(|naming| (offset, naming)));
                self.entries += 1;
            } else if entry.tag() == gimli::DW_TAG_inlined_subroutine && around.len() < MAX_DEPTH as usize {
                self.stretches(unit, entry, around.len() as u32);
                around.push(entry.depth());
            }
        }
        Some(())
    }

    fn stretches(&mut self, unit: Unit<'a, '_>, entry: &Entry<'a>, depth: u32) -> Option<()> {
        let file = match entry.attr_value(gimli::DW_AT_call_file) {
            Some(AttributeValue::FileIndex(file)) => file,
            _ => u64::MAX,
        };
        let line = entry.attr_value(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
        let (call, origin) = (self.spot(unit, file, line.unwrap_or(0)), naming(unit, entry));
        let mut ranges = unit.die_ranges(entry).ok()?;
        while let Some(range) = self.step().and_then(|()| ranges.next().ok())? {
            if let (Some(start), Some(end)) = (self.offset(range.begin), self.offset(range.end)) {
                self.lines.inlined.push(Inlined { depth, start, end, name: UNKNOWN, call });
                self.origins.push(origin);
                self.entries += 1;
            }
        }
        Some(())
    }

    fn spot(&mut self, unit: Unit<'a, '_>, file: u64, line: u64) -> Spot {
        let known = self.files.get(&file).copied().or_else(|| {
            let text = self.text(path(unit, file)?)?;
            self.files.insert(file, text);
            Some(text)
        });
        let found = known.zip(u32::try_from(line).ok().filter(|line| *line != 0));
        found.map(|(file, line)| Spot { file, line }).unwrap_or_default()
    }

    fn name(&mut self, origin: Option<Naming<'a>>) -> Option<u32> {
        let chain = std::iter::successors(origin, |naming| match naming {
            Naming::Like(offset) => self.functions.get(offset).copied(),
            Naming::Own(_) => None,
        });
        // A definition leads to its declaration. Much more than that is a circle.
        let Naming::Own(symbol) = chain.take(8).last()? else { return None };
        // A little past the deadline, the stretches that have been read still get their names.
        if Instant::now() > self.deadline + Duration::from_millis(100) {
            return None;
        }
        self.text(demangle(&String::from_utf8_lossy(&symbol[..symbol.len().min(1024)])))
    }

    fn text(&mut self, text: String) -> Option<u32> {
        if self.texts.len() >= MAX_TEXTS {
            return self.texts.get(&text).copied();
        }
        Some(*self.texts.entry(text).or_insert_with_key(|text| {
            self.lines.texts.push(text.clone());
            self.lines.texts.len() as u32 - 1
        }))
    }
}

fn naming<'a>(unit: Unit<'a, '_>, entry: &Entry<'a>) -> Option<Naming<'a>> {
    let own = |name| Some(Naming::Own(unit.attr_string(entry.attr_value(name)?).ok()?));
    let like = |name| match entry.attr_value(name)? {
        AttributeValue::UnitRef(offset) => Some(Naming::Like(offset.to_debug_info_offset(&unit.header)?.0)),
        AttributeValue::DebugInfoRef(offset) => Some(Naming::Like(offset.0)),
        _ => None,
    };
    own(gimli::DW_AT_linkage_name)
        .or_else(|| like(gimli::DW_AT_abstract_origin))
        .or_else(|| like(gimli::DW_AT_specification))
        .or_else(|| own(gimli::DW_AT_name))
}

/// As the compiler was given it, so without the folder that it ran in. A long one keeps its end.
fn path(unit: Unit, file: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;
    let text = |value| {
        let bytes = unit.attr_string(value).ok()?.slice();
        Some(String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(MAX_PATH)..]).into_owned())
    };
    let name = text(file.path_name())?;
    let folder = file.directory(header).filter(|_| file.directory_index() != 0 && !name.starts_with('/'));
    Some(folder.and_then(text).map_or_else(|| name.clone(), |folder| format!("{folder}/{name}")))
}
