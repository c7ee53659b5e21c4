//! The changes to entities in one frame, as bytes.
//!
//! Each step is the distance from the last step's entity, a number that holds its kind and its type, and its data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wardian_store::{Entity, Schema, Sector};

use crate::Error;

// The kinds of step, as they are sent.
const CAME: usize = 0;
const WENT: usize = 1;
const MOVED: usize = 2;
const ADDED: usize = 3;
const CHANGED: usize = 4;
const REMOVED: usize = 5;
const DISABLED: usize = 6;
const ENABLED: usize = 7;
const KINDS: usize = 8;

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Came(Sector),
    Went,
    Moved(Sector),
    /// The type at a place, and its row.
    Added(usize, &'a [u8]),
    Changed(usize, Patch<'a>),
    Removed(usize),
    Enabled(usize, bool),
}

/// A bit for each scalar of a row and one for all its chunks, then the bytes of those whose bits are set.
#[derive(Clone, Copy)]
pub struct Patch<'a> {
    mask: &'a [u8],
    scalars: &'a [u8],
    chunks: Option<&'a [u8]>,
}

fn mask_length(schema: &Schema) -> usize {
    (schema.leaves().len() + usize::from(schema.chunk_count() > 0)).div_ceil(8)
}

fn fixed_length(schema: &Schema) -> usize {
    schema.leaves().last().map_or(0, |leaf| leaf.end)
}

fn has(mask: &[u8], bit: usize) -> bool {
    mask.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1)
}

impl Patch<'_> {
    /// The row was valid, and may no longer be.
    pub fn apply(self, schema: &Schema, row: &mut Vec<u8>) {
        let mut rest = self.scalars;
        for (_, leaf) in schema.leaves().enumerate().filter(|(bit, _)| has(self.mask, *bit)) {
            let (bytes, after) = rest.split_at(leaf.len());
            row[leaf].copy_from_slice(bytes);
            rest = after;
        }
        if let Some(chunks) = self.chunks {
            row.splice(fixed_length(schema).., chunks.iter().copied());
        }
    }
}

#[derive(Default)]
pub struct StepWriter {
    pub bytes: Vec<u8>,
    last: u64,
}

impl StepWriter {
    fn put(&mut self, value: impl Serialize) {
        self.bytes = postcard::to_extend(&value, std::mem::take(&mut self.bytes)).expect("a vector has room");
    }

    fn begin(&mut self, entity: Entity, kind: usize, place: usize) {
        let distance = entity.0.wrapping_sub(std::mem::replace(&mut self.last, entity.0)) as i64;
        self.put((distance, place * KINDS + kind));
    }

    pub fn came(&mut self, entity: Entity, sector: Sector) {
        self.begin(entity, CAME, 0);
        self.put(sector.0);
    }

    pub fn went(&mut self, entity: Entity) {
        self.begin(entity, WENT, 0);
    }

    pub fn moved(&mut self, entity: Entity, sector: Sector) {
        self.begin(entity, MOVED, 0);
        self.put(sector.0);
    }

    pub fn enabled(&mut self, entity: Entity, place: usize, is_enabled: bool) {
        self.begin(entity, if is_enabled { ENABLED } else { DISABLED }, place);
    }

    /// The rows are as they travel. It writes nothing if they are equal.
    pub fn value(&mut self, entity: Entity, (place, schema): (usize, &Schema), rows: [Option<&[u8]>; 2]) {
        match rows {
            [old, new] if old == new => {}
            [_, None] => self.begin(entity, REMOVED, place),
            [None, Some(new)] => {
                self.begin(entity, ADDED, place);
                self.put(new.len());
                self.bytes.extend_from_slice(new);
            }
            [Some(old), Some(new)] => {
                self.begin(entity, CHANGED, place);
                let (mask, fixed, leaves) = (self.bytes.len(), fixed_length(schema), schema.leaves());
                self.bytes.resize(mask + mask_length(schema), 0);
                for (bit, leaf) in
                    leaves.clone().enumerate().filter(|(_, leaf)| old[leaf.clone()] != new[leaf.clone()])
                {
                    self.bytes[mask + bit / 8] |= 1 << (bit % 8);
                    self.bytes.extend_from_slice(&new[leaf]);
                }
                if old[fixed..] != new[fixed..] {
                    self.bytes[mask + leaves.len() / 8] |= 1 << (leaves.len() % 8);
                    self.put(new.len() - fixed);
                    self.bytes.extend_from_slice(&new[fixed..]);
                }
            }
        }
    }
}

struct StepReader<'a>(&'a [u8]);

impl<'a> StepReader<'a> {
    fn take<T: Deserialize<'a>>(&mut self) -> Result<T, Error> {
        let (value, rest) = postcard::take_from_bytes(self.0)?;
        self.0 = rest;
        Ok(value)
    }

    fn bytes(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..length).ok_or_else(|| Error::damaged("a change ends too early"))
    }

    fn patch(&mut self, schema: &Schema) -> Result<Patch<'a>, Error> {
        let mask = self.bytes(mask_length(schema))?;
        let changed = schema.leaves().enumerate().filter(|(bit, _)| has(mask, *bit));
        let scalars = self.bytes(changed.map(|(_, leaf)| leaf.len()).sum())?;
        Ok(Patch {
            mask,
            scalars,
            chunks: has(mask, schema.leaves().len()).then(|| self.take()).transpose()?,
        })
    }
}

/// Each step is for an entity that an authority can have, or gives the world a resource.
pub fn read<'a>(bytes: &'a [u8], types: &[Arc<Schema>]) -> Result<Vec<(Entity, Step<'a>)>, Error> {
    let (mut reader, mut entity, mut steps) = (StepReader(bytes), Entity(0), Vec::new());
    while !reader.0.is_empty() {
        let (distance, code): (i64, usize) = reader.take()?;
        let (place, kind) = (code / KINDS, code % KINDS);
        let schema =
            types.get(place).ok_or_else(|| Error::damaged("a change is to a type that is not listed"))?;
        entity = Entity(entity.0.wrapping_add(distance as u64));
        let is_possible = match schema.is_resource() {
            true => entity == Entity::WORLD && matches!(kind, ADDED | CHANGED | REMOVED),
            false => entity.is_shared(),
        };
        if !is_possible {
            return Err(Error::damaged(format_args!("{entity} is no id that can have `{}`", schema.name)));
        }
        let step = match kind {
            CAME => Step::Came(Sector(reader.take()?)),
            WENT => Step::Went,
            MOVED => Step::Moved(Sector(reader.take()?)),
            ADDED => Step::Added(place, reader.take()?),
            CHANGED => Step::Changed(place, reader.patch(schema)?),
            REMOVED => Step::Removed(place),
            _ => Step::Enabled(place, kind == ENABLED),
        };
        steps.push((entity, step));
    }
    Ok(steps)
}
