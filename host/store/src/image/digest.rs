//! Hashes of an image. They depend on the order of rows, and not on where pages end or have gaps.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::Xxh3Default;

use super::{Column, Image};
use crate::block::Block;
use crate::mask::Mask;
use crate::schema::{Leaf, LeafKind};
use crate::{Hasher, Schema};

/// One type's rows, with a stream for each column.
#[derive(Default)]
struct Streams {
    ids: Xxh3Default,
    disabled: Xxh3Default,
    leaves: Vec<Xxh3Default>,
    chunks: Hasher,
}

impl Image {
    /// A hash for each type that has a value or is disabled somewhere, by its name; one for which `entities`
    /// there are and where; and one for how far the `streams` of ids and random numbers have got.
    pub fn digests(&self) -> BTreeMap<String, u128> {
        let (mut types, mut buffer) = (BTreeMap::<u32, Streams>::new(), Vec::new());
        let (mut ids, mut sectors) = (Xxh3Default::new(), Xxh3Default::new());
        for page in &self.pages {
            let add_ids = |stream: &mut Xxh3Default, rows: Mask, buffer: &mut Vec<u8>| {
                stream.update(if page.is_world() { &[] } else { page.ids.packed(0, 8, rows, buffer) });
            };
            add_ids(&mut ids, page.living, &mut buffer);
            sectors.update(&page.sector.0.to_le_bytes().repeat(page.entity_count()));
            for (column, block) in &page.cells {
                let (Column::Values(ty) | Column::Disabled(ty)) = *column else { continue };
                let (schema, rows) = (&self.types[ty as usize], block.present & page.living);
                let is_default =
                    || block.row(0).is_some_and(|row| row.to_vec(&schema.layout) == schema.default_row());
                if rows.is_empty() || page.is_world() && is_default() {
                    continue;
                }
                let streams = types.entry(ty).or_default();
                if *column == Column::Disabled(ty) {
                    add_ids(&mut streams.disabled, rows, &mut buffer);
                } else {
                    add_ids(&mut streams.ids, rows, &mut buffer);
                    streams.add_values(schema, block, rows, &mut buffer);
                }
            }
        }
        let join = |parts: &mut dyn Iterator<Item = u128>| {
            let mut all = Xxh3Default::new();
            parts.for_each(|part| all.update(&part.to_le_bytes()));
            all.digest128()
        };
        let mut digests = BTreeMap::new();
        for (ty, Streams { ids, disabled, leaves, chunks }) in types {
            let streams = [ids, disabled].into_iter().chain(leaves).map(|stream| stream.digest128());
            digests.insert(self.types[ty as usize].name.clone(), join(&mut streams.chain([chunks.finish()])));
        }
        digests.insert("entities".into(), join(&mut [ids, sectors].iter().map(Xxh3Default::digest128)));
        let counters =
            self.books.counters.iter().map(|(key, value)| u128::from(*key) << 64 | u128::from(*value));
        digests.insert("streams".into(), join(&mut { counters }));
        digests
    }
}

impl Streams {
    fn add_values(&mut self, schema: &Schema, block: &Block, rows: Mask, buffer: &mut Vec<u8>) {
        let layout = &schema.layout;
        self.leaves.resize_with(layout.leaves.len(), Xxh3Default::new);
        for (leaf, stream) in layout.leaves.iter().zip(&mut self.leaves) {
            let column = block.packed(leaf.offset, leaf.width, rows, buffer);
            match with_one_nan(leaf, column) {
                Some(canonical) => stream.update(&canonical),
                None => stream.update(column),
            }
        }
        for row in rows.rows().take_while(|_| layout.chunks > 0) {
            buffer.clear();
            block.read(layout, row, buffer);
            self.chunks.chunks_of(schema, buffer);
        }
    }
}

/// The column with all its NaNs made alike, if it has any.
fn with_one_nan(leaf: &Leaf, column: &[u8]) -> Option<Vec<u8>> {
    fn replace<const N: usize>(column: &[u8], is_nan: impl Fn([u8; N]) -> bool) -> Option<Vec<u8>> {
        let values = column.as_chunks::<N>().0;
        let has_any = values.iter().fold(false, |any, value| any | is_nan(*value));
        has_any.then(|| {
            values.iter().flat_map(|value| if is_nan(*value) { [0xff; N] } else { *value }).collect()
        })
    }
    match (leaf.kind, leaf.width) {
        (LeafKind::Float, 4) => replace(column, |bytes| f32::from_le_bytes(bytes).is_nan()),
        (LeafKind::Float, _) => replace(column, |bytes| f64::from_le_bytes(bytes).is_nan()),
        _ => None,
    }
}
