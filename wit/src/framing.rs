//! How chunks, commands, changes and batches are delimited.

use crate::{ChangeKind, CommandOp};

/// Appends what `write` appends, with its length in front.
#[inline]
pub fn put_chunk(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    write(out);
    let len = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&len.to_le_bytes());
}

/// Takes a chunk off the front of `bytes`, unless it is cut short.
#[inline]
pub fn take_chunk<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (len, rest) = bytes.split_first_chunk()?;
    let (chunk, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    *bytes = rest;
    Some(chunk)
}

/// One command of `apply`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Command<'a> {
    /// What to do.
    pub op: CommandOp,
    /// To which entity or prefab.
    pub target: u64,
    /// With which of the module's schemas.
    pub schema: u32,
    /// A row, a prefab or nothing, as `op` says.
    pub data: &'a [u8],
}

impl<'a> Command<'a> {
    /// Appends a command whose data is what `data` appends.
    #[inline]
    pub fn put(out: &mut Vec<u8>, op: CommandOp, target: u64, schema: u32, data: impl FnOnce(&mut Vec<u8>)) {
        // One append for the whole head, with room for the chunk's length.
        let mut head = [op as u8; 17];
        head[1..9].copy_from_slice(&target.to_le_bytes());
        head[9..13].copy_from_slice(&schema.to_le_bytes());
        out.extend_from_slice(&head);
        let start = out.len();
        data(out);
        let len = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&len.to_le_bytes());
    }

    /// Takes a command off the front of `bytes`, unless it is cut short or its op is unknown.
    #[inline]
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (op, rest) = bytes.split_first()?;
        let (target, rest) = rest.split_first_chunk()?;
        let (schema, mut rest) = rest.split_first_chunk()?;
        let command = Self {
            op: CommandOp::from_code(u32::from(*op))?,
            target: u64::from_le_bytes(*target),
            schema: u32::from_le_bytes(*schema),
            data: take_chunk(&mut rest)?,
        };
        *bytes = rest;
        Some(command)
    }
}

/// One of the changes that `run-listener` gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change<'a> {
    /// Whose component it is.
    pub entity: u64,
    /// What happened to it.
    pub kind: ChangeKind,
    /// Its rows before and after the commit.
    pub rows: [Option<&'a [u8]>; 2],
    /// Whether the entity came or went with its whole sector.
    pub with_sector: bool,
}

impl<'a> Change<'a> {
    /// Appends it.
    pub fn put(&self, out: &mut Vec<u8>) {
        let [before, after] = self.rows.map(|row| u8::from(row.is_some()));
        out.extend_from_slice(&self.entity.to_le_bytes());
        out.extend([self.kind as u8, before | after << 1 | u8::from(self.with_sector) << 2]);
        self.rows.iter().flatten().for_each(|row| put_chunk(out, |out| out.extend_from_slice(row)));
    }

    /// Takes one off the front of `bytes`.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (entity, rest) = bytes.split_first_chunk()?;
        let (&[kind, flags], rest) = rest.split_first_chunk()?;
        *bytes = rest;
        Some(Self {
            entity: u64::from_le_bytes(*entity),
            kind: ChangeKind::from_code(kind.into())?,
            rows: [1, 2].map(|bit| (flags & bit != 0).then(|| take_chunk(bytes)).flatten()),
            with_sector: flags & 4 != 0,
        })
    }
}

/// The start of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BatchHeader {
    /// Where the walk goes on, or 0 if this batch is its last.
    pub next: u64,
    /// The rows in this batch.
    pub rows: u32,
}

impl BatchHeader {
    /// Its length in bytes.
    pub const SIZE: usize = 12;

    /// The header as a batch holds it.
    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..8].copy_from_slice(&self.next.to_le_bytes());
        bytes[8..].copy_from_slice(&self.rows.to_le_bytes());
        bytes
    }

    /// The header at the front of `batch`.
    pub fn read(batch: &[u8]) -> Option<Self> {
        let (next, rest) = batch.split_first_chunk()?;
        Some(Self { next: u64::from_le_bytes(*next), rows: u32::from_le_bytes(*rest.first_chunk()?) })
    }
}
