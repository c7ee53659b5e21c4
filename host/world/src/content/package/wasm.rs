//! The shipped file: a wasm component whose last section holds the module's files.

use std::collections::BTreeMap;

use wasm_encoder::{Component, ComponentSectionId, Encode};
use wasmparser::BinaryReader;

use super::{Files, MAX_FILES, too_many_files};
use crate::content::Problem;

const SECTION_NAME: &str = "wardian-files";
const FORMAT: u32 = 1;
const CUSTOM: u8 = ComponentSectionId::CoreCustom as u8;
const EXPORTS: u8 = ComponentSectionId::Export as u8;
const REBUILD: &str = "make the file with `wardian build`";
const FETCH_AGAIN: &str = "copy or build it again";

pub(super) struct Unpacked {
    pub files: Files,
    pub has_code: bool,
}

struct Section<'a> {
    id: u8,
    /// With its id and length.
    bytes: &'a [u8],
    /// What follows the name, if this is the section of files.
    files: Option<&'a [u8]>,
}

/// Takes a top-level section off the front of `rest`, unless it is cut short.
fn take_section<'a>(rest: &mut &'a [u8]) -> Option<Section<'a>> {
    let mut reader = BinaryReader::new(rest, 0);
    let id = reader.read_u8().ok()?;
    let body = take_bytes(&mut reader)?;
    let mut named = BinaryReader::new(body, 0);
    let holds_files = id == CUSTOM && take_bytes(&mut named) == Some(SECTION_NAME.as_bytes());
    let files = holds_files.then(|| &body[named.current_position()..]);
    Some(Section { id, bytes: rest.split_off(..reader.current_position())?, files })
}

fn take_bytes<'a>(reader: &mut BinaryReader<'a>) -> Option<&'a [u8]> {
    let len = reader.read_var_u32().ok()?;
    reader.read_bytes(len as usize).ok()
}

/// The file without its last section, if that is the one of files.
pub(super) fn without_files(file: &[u8]) -> &[u8] {
    let mut rest = file.get(Component::HEADER.len()..).unwrap_or_default();
    let last = std::iter::from_fn(|| take_section(&mut rest)).last().filter(|_| rest.is_empty());
    &file[..file.len() - last.filter(|last| last.files.is_some()).map_or(0, |last| last.bytes.len())]
}

pub(super) fn pack(component: Option<&[u8]>, files: &BTreeMap<String, Vec<u8>>) -> Vec<u8> {
    let component = component.unwrap_or(&Component::HEADER);
    let (header, mut rest) = component.split_at(component.len().min(Component::HEADER.len()));
    let mut packed = header.to_vec();
    // The component may have been packed before, with files that are now out of date.
    while let Some(section) = take_section(&mut rest) {
        if section.files.is_none() {
            packed.extend_from_slice(section.bytes);
        }
    }
    packed.extend_from_slice(rest);

    let mut body = Vec::new();
    SECTION_NAME.encode(&mut body);
    FORMAT.encode(&mut body);
    files.len().encode(&mut body);
    for (path, bytes) in files {
        path.as_str().encode(&mut body);
        put_bytes(bytes, &mut body);
    }
    packed.push(CUSTOM);
    put_bytes(&body, &mut packed);
    packed
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().encode(out);
    out.extend_from_slice(bytes);
}

pub(super) fn unpack(origin: &str, bytes: &[u8]) -> Result<Unpacked, Box<Problem>> {
    let fail = |message: &str, help: &str| Box::new(Problem::error(origin, message).with_help(help));
    let mut rest = after_header(bytes).map_err(|(message, help)| fail(message, help))?;
    let (mut files, mut has_code, mut has_exports) = (None, false, false);
    while !rest.is_empty() {
        let Some(section) = take_section(&mut rest) else {
            let (start, len) = (bytes.len() - rest.len(), bytes.len());
            let message =
                format!("the file is cut short: the section at byte {start} runs past its end at byte {len}");
            return Err(fail(&message, FETCH_AGAIN));
        };
        has_code |= section.id != CUSTOM;
        has_exports |= section.id == EXPORTS;
        if section.files.is_some_and(|found| files.replace(found).is_some()) {
            return Err(fail(&format!("expected one `{SECTION_NAME}` section, found two"), REBUILD));
        }
    }
    let Some(files) = files else {
        let exports = if has_exports { "" } else { ", and it lacks Wardian's exports too" };
        let message = format!("this wasm component has no manifest (no `{SECTION_NAME}` section){exports}");
        return Err(fail(
            &message,
            &format!("either it was cut short, or it is no Wardian module; {REBUILD}"),
        ));
    };
    Ok(Unpacked { files: read_files(origin, files)?, has_code })
}

fn after_header(bytes: &[u8]) -> Result<&[u8], (&'static str, &'static str)> {
    if let Some(rest) = bytes.strip_prefix(&Component::HEADER) {
        return Ok(rest);
    }
    Err(match bytes {
        [] => ("expected a wasm file, found an empty file", FETCH_AGAIN),
        _ if Component::HEADER.starts_with(bytes) => {
            ("the file is cut short within its wasm header", FETCH_AGAIN)
        }
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            ("expected a wasm component, found a core wasm module", REBUILD)
        }
        [0, b'a', b's', b'm', ..] => ("the file has a version of wasm that this host does not know", REBUILD),
        [b'P', b'K', ..] => ("this is not a wasm file but a zip archive", "unpack it, and name the folder"),
        _ => (
            "this is not a wasm file: it does not start with `\\0asm`",
            "name a module's `.wasm` file or its folder",
        ),
    })
}

fn read_files(origin: &str, section: &[u8]) -> Result<Files, Box<Problem>> {
    let damaged =
        || Problem::error(origin, format!("the `{SECTION_NAME}` section is damaged")).with_help(FETCH_AGAIN);
    let mut reader = BinaryReader::new(section, 0);
    let format = reader.read_var_u32().map_err(|_| damaged())?;
    if format != FORMAT {
        let problem = Problem::error(
            origin,
            format!("expected files packed in format {FORMAT}, found format {format}"),
        );
        return Err(problem.with_help(format!("the module {}", wardian_abi::NEEDS_NEWER)).into());
    }
    let count = reader.read_var_u32().map_err(|_| damaged())? as usize;
    if count > MAX_FILES {
        return Err(too_many_files(origin).into());
    }
    let file = |_| {
        let path = str::from_utf8(take_bytes(&mut reader)?).ok()?;
        Some((path.to_owned(), take_bytes(&mut reader)?.to_vec()))
    };
    let files: Option<Files> = (0..count).map(file).collect();
    Ok(files.filter(|_| reader.eof()).ok_or_else(damaged)?)
}
