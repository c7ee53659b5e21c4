//! The whole store at once: every row of a snapshot, and a hash of the committed state.

use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use crate::block::Block;
use crate::entity::{ComponentId, PageId, Revision};
use crate::state::State;
use crate::{Entity, Schema, Snapshot, Store, Value};

/// One page as a snapshot has it.
struct PageContents {
    ids: Option<Arc<Block>>,
    /// Ordered by name, which does not depend on the order of loading.
    components: Vec<(Arc<Schema>, Arc<Block>)>,
}

impl PageContents {
    fn read(state: &State, page: PageId, at: Revision) -> Self {
        let on_page = state.pages.all[page.index()].components.iter().filter(|id| **id != ComponentId::IDS);
        let read = |id: &ComponentId| {
            Some((state.tables[id.index()].schema.clone(), state.block_at((page, *id), at)?))
        };
        let mut components: Vec<_> = on_page.filter_map(read).collect();
        components.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        Self { ids: state.block_at((page, ComponentId::IDS), at), components }
    }

    fn for_each(&self, visit: &mut impl FnMut(Entity, &[(&Schema, &[u8])])) {
        let Some(ids) = &self.ids else { return };
        let mut rows = vec![Vec::new(); self.components.len()];
        for row in ids.present.rows() {
            let mut present = Vec::new();
            for ((schema, block), bytes) in self.components.iter().zip(&mut rows) {
                bytes.clear();
                if block.read(&schema.layout, row, bytes) {
                    present.push((&**schema, &bytes[..]));
                }
            }
            visit(Entity(u64::from_le_bytes(ids.column(0, 8).as_chunks().0[row])), &present);
        }
    }
}

impl Snapshot {
    /// Visits every entity in row order, with its components ordered by name.
    pub fn for_each_entity(&self, mut visit: impl FnMut(Entity, &[(&Schema, &[u8])])) {
        let pages = self.shared.state.read().page_ids();
        for page in pages {
            let contents = PageContents::read(&self.shared.state.read(), page, self.at);
            contents.for_each(&mut visit);
        }
    }
}

/// Hashes rows so that every NaN counts as the same value.
#[derive(Default)]
pub struct Hasher(Xxh3);

impl Hasher {
    /// Adds a number.
    pub fn number(&mut self, number: u64) {
        self.0.update(&number.to_le_bytes());
    }

    /// Adds a valid row, with its type's name.
    pub fn row(&mut self, schema: &Schema, row: &[u8]) {
        let canonical = schema.may_hold_nan(row).then(|| without_nan_payloads(schema, row)).flatten();
        for bytes in [schema.name.as_bytes(), canonical.as_deref().unwrap_or(row)] {
            self.number(bytes.len() as u64);
            self.0.update(bytes);
        }
    }

    /// The hash of all that was added.
    pub fn finish(&self) -> u128 {
        self.0.digest128()
    }
}

fn without_nan_payloads(schema: &Schema, row: &[u8]) -> Option<Vec<u8>> {
    let mut values = schema.decode_row(row).ok()?;
    for value in &mut values {
        value.for_each_scalar(&mut |scalar| match scalar {
            Value::F32(x) if x.is_nan() => *x = f32::from_bits(0x7fc0_0000),
            Value::F64(x) if x.is_nan() => *x = f64::from_bits(0x7ff8 << 48),
            _ => {}
        });
    }
    schema.encode_row(&values).ok()
}

impl Store {
    /// Hashes every entity in row order, and how far each module's streams have got.
    /// `outside` runs at the same moment, to capture what commits publish.
    pub fn hash<T>(&self, outside: impl FnOnce() -> T) -> (Hasher, T) {
        let state = self.shared.state.read();
        let (snapshot, outside) = (self.snapshot(), outside());
        let mut counters: Vec<_> = state.counters.iter().map(|(key, value)| [*key, *value]).collect();
        drop(state);

        let mut hasher = Hasher::default();
        counters.sort_unstable();
        hasher.number(counters.len() as u64);
        counters.into_iter().flatten().for_each(|number| hasher.number(number));
        snapshot.for_each_entity(|entity, components| {
            hasher.number(entity.0);
            hasher.number(components.len() as u64);
            components.iter().for_each(|(schema, row)| hasher.row(schema, row));
        });
        (hasher, outside)
    }
}
