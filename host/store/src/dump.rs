//! Every row of a snapshot, and hashing rows.

use std::borrow::Cow;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use crate::block::Block;
use crate::entity::{ComponentId, PageId, Revision, Slot};
use crate::mask::Mask;
use crate::sight::Sight;
use crate::state::State;
use crate::table::Role;
use crate::{Entity, Schema, Sector, Snapshot, Value};

/// One page as a snapshot has it. Components are ordered by name, which does not depend on the
/// order of loading.
struct PageContents {
    ids: Option<Arc<Block>>,
    sector: Sector,
    components: Vec<(Arc<Schema>, Arc<Block>)>,
    disabled: Vec<(Arc<Schema>, Arc<Block>)>,
}

type Rows<'a> = [(&'a Schema, &'a [u8])];

/// All that there is to an entity beside its components.
pub struct Standing<'a> {
    /// Its id.
    pub entity: Entity,
    /// Where it is.
    pub sector: Sector,
    /// The components that it has disabled, present or not.
    pub disabled: Vec<&'a Schema>,
}

impl PageContents {
    fn disabled_in(&self, row: usize) -> impl Iterator<Item = &Schema> {
        self.disabled.iter().filter(move |(_, tags)| tags.present.has(row)).map(|(schema, _)| &**schema)
    }

    fn read(state: &State, page: PageId, at: Revision) -> Self {
        let (mut components, mut disabled) = (Vec::new(), Vec::new());
        for id in state.components_on(page) {
            let (list, named) = match state.table(*id).role {
                Role::Data { .. } => (&mut components, *id),
                Role::Disabled(of) => (&mut disabled, of),
                _ => continue,
            };
            list.extend(
                state.block_at((page, *id), at).map(|block| (state.table(named).schema.clone(), block)),
            );
        }
        for list in [&mut components, &mut disabled] {
            list.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        }
        let sector = Sight::committed(state, at).sector_of_page(page);
        Self { ids: state.block_at((page, ComponentId::IDS), at), sector, components, disabled }
    }

    fn for_each(&self, rows: Mask, mut visit: impl FnMut(usize, &Rows)) {
        let mut buffers = vec![Vec::new(); self.components.len()];
        for row in rows.rows() {
            let mut present = Vec::new();
            for ((schema, block), bytes) in self.components.iter().zip(&mut buffers) {
                bytes.clear();
                if block.read(&schema.layout, row, bytes) {
                    present.push((&**schema, &bytes[..]));
                }
            }
            visit(row, &present);
        }
    }
}

impl Snapshot {
    /// Visits every entity in row order, with its components ordered by name.
    pub fn for_each_entity(&self, mut visit: impl FnMut(Standing, &[(&Schema, &[u8])])) {
        self.for_each_row(|page, row, entity, components| {
            visit(
                Standing { entity, sector: page.sector, disabled: page.disabled_in(row).collect() },
                components,
            );
        });
    }

    /// Visits each resource that differs from its default, ordered by name.
    pub fn for_each_resource(&self, mut visit: impl FnMut(&Schema, &[u8])) {
        let contents = PageContents::read(&self.shared.state.read(), Slot::WORLD.page(), self.at);
        contents.for_each(Mask::of_row(Slot::WORLD.row()), |_, resources| {
            let set = resources.iter().filter(|(schema, row)| schema.default_row() != *row);
            set.for_each(|(schema, row)| visit(schema, row));
        });
    }

    fn for_each_row(&self, mut visit: impl FnMut(&PageContents, usize, Entity, &Rows)) {
        let pages = self.shared.state.read().page_ids();
        for page in pages {
            let contents = PageContents::read(&self.shared.state.read(), page, self.at);
            let Some(ids) = &contents.ids else { continue };
            contents
                .for_each(ids.present, |row, components| visit(&contents, row, ids.entity(row), components));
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
        self.bytes(schema.name.as_bytes());
        self.bytes(&without_nan_payloads(schema, row));
    }

    pub(crate) fn chunks_of(&mut self, schema: &Schema, row: &[u8]) {
        self.0.update(&without_nan_payloads(schema, row)[schema.layout.fixed_size..]);
    }

    /// Adds some bytes, and their length.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.update(bytes);
    }

    /// The hash of all that was added.
    pub fn finish(&self) -> u128 {
        self.0.digest128()
    }
}

fn without_nan_payloads<'a>(schema: &Schema, row: &'a [u8]) -> Cow<'a, [u8]> {
    let Some(Ok(mut values)) = schema.may_hold_nan(row).then(|| schema.decode_row(row)) else {
        return row.into();
    };
    for value in &mut values {
        value.for_each_scalar(&mut |scalar| match scalar {
            Value::F32(x) if x.is_nan() => *x = f32::from_bits(0x7fc0_0000),
            Value::F64(x) if x.is_nan() => *x = f64::from_bits(0x7ff8 << 48),
            _ => {}
        });
    }
    schema.encode_row(&values).map_or(row.into(), Cow::from)
}
