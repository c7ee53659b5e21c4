//! Taking sectors out of a store, and putting their entities into one.

use std::sync::Arc;

use super::capture::{Columns, schemas};
use super::restore::Tables;
use super::{Books, Column, Image};
use crate::editor::Editor;
use crate::entity::{ComponentId, Entity, PageId, Slot};
use crate::growth::Bills;
use crate::mask::Mask;
use crate::page::Group;
use crate::{Binding, Diff, Error, Sector, Store};

impl Store {
    /// The sectors that hold an entity, in rising order.
    pub fn sectors(&self) -> Vec<Sector> {
        let mut sectors: Vec<_> = self.shared.state.read().pages.sectors().collect();
        sectors.sort_unstable();
        sectors
    }

    /// Despawns all that is in the chosen sectors, and gives `then` an image of it and the commit's diffs,
    /// before any other commit.
    pub fn evict<T>(
        &self,
        types: &[Binding],
        is_chosen: impl Fn(Sector) -> bool,
        then: impl FnOnce(Image, Vec<Diff>) -> T,
    ) -> T {
        let state = &mut *self.shared.lock_for_commit();
        let columns = Columns::new(state, types);
        let chosen = state.page_ids().filter(|id| is_chosen(state.pages.all[id.index()].group.sector));
        let pages: Vec<_> = chosen.filter_map(|id| columns.page(state, id)).collect();
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            for page in &pages {
                // What an entity owns is in its sector.
                page.living.rows().for_each(|row| editor.despawn(page.entity(row), &mut Vec::new()));
                editor.state.settle_accounts(&Bills::default());
            }
        });
        then(Image { types: schemas(types), pages, books: Books::default() }, state.take_diffs())
    }

    /// Adds the entities of an unpruned image, whose types must be those of `types`, in the first free
    /// slots. Its resources replace the store's. `publish` gets the commit's diffs.
    pub fn admit(
        &self,
        image: &Image,
        types: &[Binding],
        publish: impl FnOnce(Vec<Diff>),
    ) -> Result<(), Error> {
        let state = &mut *self.shared.lock_for_commit();
        if let Some(taken) =
            image.rows().map(|row| row.entity()).find(|id| state.directory.get(*id).is_some())
        {
            return Err(Error::invalid(format!("entity {taken} is in the world already")));
        } else if state.pages.left() < image.pages.len() {
            return Err(crate::commit::out_of_pages());
        }
        let tables = Tables { types, marks: Vec::new() };
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            image.rows().for_each(|row| editor.void_claims_on(row.entity()));
            for page in &image.pages {
                let cells = tables.cells(page).map(|(table, block)| (table, block.clone()));
                if page.is_world() {
                    let ids = ([&page.ids; 2], Mask::of_row(Slot::WORLD.row()));
                    cells
                        .for_each(|(table, block)| editor.restore_cell((PageId(0), table), &block, ids, &[]));
                    continue;
                }
                let blocks = cells.chain([(ComponentId::IDS, page.ids.clone())]).collect();
                editor.place(&Group { is_mixed: false, ..tables.group(page) }, blocks);
                // Or else unloading would clear a module's bill.
                let spawner = page.living.last().map(|row| editor.state.accounts.spawner(page.entity(row)));
                editor.state.settle_accounts(&Bills::paid_by(spawner.unwrap_or_default()));
            }
        });
        publish(state.take_diffs());
        Ok(())
    }
}

impl Editor<'_> {
    /// While an entity is away its id looks stale, and so may be put in an owning field. That must not capture it.
    fn void_claims_on(&mut self, entity: Entity) {
        let mut row = Vec::new();
        loop {
            let state = &*self.state;
            let Some((owner, component)) = state.holders_of(entity, state.revision).next() else { return };
            let (slot, schema) =
                (state.directory.get(owner).unwrap_or(Slot::WORLD), &state.table(component).schema);
            let held =
                state.copy_row(slot, component, &mut row).expect("an index lists only rows that are there");
            let mut values = schema.decode_row(held).expect("stored rows are valid");
            for (field, value) in schema.fields.iter().zip(&mut values) {
                schema.for_each_id(&field.ty, value, &mut |id, is_owned| {
                    if is_owned && *id == entity.0 {
                        *id = 0;
                    }
                });
            }
            // Two keys of a map may have become one.
            let voided = schema.encode_row(&values).unwrap_or_else(|_| schema.default_row().to_vec());
            self.write(owner, slot, component, Some(&voided));
        }
    }
}

impl Image {
    /// Some of its pages, with no books, and with only the types that they use and those at the places `kept`.
    #[must_use]
    pub fn extract(&self, pages: impl IntoIterator<Item = usize>, kept: std::ops::Range<usize>) -> Self {
        let mut pages: Vec<_> = pages.into_iter().map(|index| self.pages[index].clone()).collect();
        let mut is_used: Vec<_> = (0..self.types.len()).map(|place| kept.contains(&place)).collect();
        for page in &mut pages {
            let living = page.living;
            page.cells.retain(|(column, block)| match column {
                Column::Values(ty) | Column::Disabled(ty) if !(block.present & living).is_empty() => {
                    is_used[*ty as usize] = true;
                    true
                }
                _ => false,
            });
        }
        let mut types: Vec<Arc<_>> = Vec::new();
        let mut keep = |(schema, is_used): (&Arc<crate::Schema>, bool)| {
            types.extend(is_used.then(|| schema.clone()));
            is_used.then(|| types.len() as u32 - 1)
        };
        let places: Vec<_> = self.types.iter().zip(is_used).map(&mut keep).collect();
        let first = u32::from(pages.first().is_none_or(|page| !page.is_world()));
        for (number, page) in (first..).zip(&mut pages) {
            page.number = number;
            page.shape = page.shape.iter().filter_map(|ty| places[*ty as usize]).collect();
            for (Column::Values(ty) | Column::Disabled(ty) | Column::Marks(ty), _) in &mut page.cells {
                *ty = places[*ty as usize].unwrap_or_default();
            }
        }
        Self { types, pages, books: Books::default() }
    }
}
