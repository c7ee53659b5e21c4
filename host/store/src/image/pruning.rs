//! Leaving types, fields and entities out of an image.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Column, Image, Page};
use crate::block::Block;
use crate::mask::Mask;
use crate::stored::Stored;
use crate::{Entity, Schema};

/// What to leave out. An entity goes with its owner, and so does one that is left with nothing.
pub struct Pruning<'a> {
    /// By type.
    pub is_dropped: Vec<bool>,
    /// The places of the types that do not keep an entity which has lost another.
    pub bookkeeping: &'a [usize],
    /// If transient fields go too, with what is owned through any that goes: the type and the offset of the
    /// bool that is false where an entity with no owner is to go.
    pub saving: Option<(usize, usize)>,
}

impl Image {
    /// Leaves out what `pruning` says.
    pub fn prune(&mut self, pruning: &Pruning) {
        let (mut gone, mut unsaved) = (Vec::new(), Vec::new());
        for page in &mut self.pages {
            let lost = page.lose_values(&self.types, pruning, &mut gone);
            if page.is_world() {
                continue;
            }
            let counts = |column: &Column| matches!(column, Column::Values(ty) if !pruning.bookkeeping.contains(&(*ty as usize)));
            let kept = page.cells.iter().filter(|(column, _)| counts(column));
            let naked = kept.fold(lost, |naked, (_, block)| naked - block.present);
            gone.extend(naked.rows().map(|row| page.entity(row)));
            let flags =
                pruning.saving.and_then(|(ty, offset)| Some((page.cell(Column::Values(ty as u32))?, offset)));
            if let Some((block, offset)) =
                flags.filter(|(block, offset)| block.column(*offset, 1).contains(&0))
            {
                let rows = block.present.rows().filter(|row| block.column(offset, 1)[*row] == 0);
                unsaved.extend(rows.map(|row| page.entity(row)));
            }
        }
        let watches = &self.books.watches;
        for page in &mut self.pages {
            page.cells.retain(|(column, _)| match column {
                Column::Marks(watch) => !pruning.is_dropped[watches[*watch as usize].of as usize],
                _ => true,
            });
        }
        if gone.is_empty() && unsaved.is_empty() {
            return;
        }
        let mut families = self.families();
        let owned: FxHashSet<_> = families.values().flatten().copied().collect();
        gone.extend(unsaved.into_iter().filter(|entity| !owned.contains(entity)));
        let mut left_out = FxHashSet::default();
        while let Some(entity) = gone.pop() {
            left_out.insert(entity);
            gone.extend(families.remove(&entity).unwrap_or_default());
        }
        self.retain(|entity| !left_out.contains(&entity));
    }

    /// What each owner holds.
    fn families(&self) -> FxHashMap<Entity, Vec<Entity>> {
        let mut families = FxHashMap::<_, Vec<_>>::default();
        for page in &self.pages {
            for (column, block) in &page.cells {
                let Column::Values(ty) = column else { continue };
                let schema = &self.types[*ty as usize];
                for row in block.present.rows().take_while(|_| schema.can_own()) {
                    let hold = |owned| families.entry(page.entity(row)).or_default().push(owned);
                    schema.for_each_owned(Stored::Columns(block, row), hold);
                }
            }
        }
        families
    }

    /// Keeps the resources, and the entities that pass a test.
    pub fn retain(&mut self, mut is_kept: impl FnMut(Entity) -> bool) {
        self.pages.retain_mut(|page| {
            if page.is_world() {
                return true;
            }
            let mut living = page.living;
            page.living
                .rows()
                .filter(|row| !is_kept(page.entity(*row)))
                .for_each(|row| living.set(row, false));
            page.narrow_to(living)
        });
    }

    /// Keeps the entities that have one of the types from the place `first` on.
    pub fn retain_having(&mut self, first: usize) {
        self.pages.retain_mut(|page| {
            let counts = |column: &Column| matches!(column, Column::Values(ty) if *ty as usize >= first);
            let cells = page.cells.iter().filter(|(column, _)| counts(column));
            page.narrow_to(page.living & cells.fold(Mask::EMPTY, |any, (_, block)| any | block.present))
        });
    }
}

impl Page {
    /// Returns whether any row is left.
    fn narrow_to(&mut self, living: Mask) -> bool {
        if living != std::mem::replace(&mut self.living, living) {
            self.stamp = xxh3_64_with_seed(living.0.map(u64::to_le_bytes).as_flattened(), self.stamp);
        }
        !living.is_empty()
    }

    /// Returns the rows that have lost a component. Adds to `gone` those that go with their owning fields.
    fn lose_values(&mut self, types: &[Arc<Schema>], pruning: &Pruning, gone: &mut Vec<Entity>) -> Mask {
        let mut lost = Mask::EMPTY;
        self.cells.retain_mut(|(column, block)| {
            let (Column::Values(ty) | Column::Disabled(ty)) = *column else { return true };
            let (schema, is_dropped) = (&types[ty as usize], pruning.is_dropped[ty as usize]);
            if *column == Column::Disabled(ty) {
                return !is_dropped;
            }
            let old = block.clone();
            if is_dropped {
                (lost, *block) = (lost | old.present, Arc::default());
            } else if pruning.saving.is_some() && schema.has_transient_fields() {
                *block = scrubbed(&old, schema).into();
            }
            if pruning.saving.is_some() && schema.can_own() && !Arc::ptr_eq(&old, block) {
                for row in old.present.rows() {
                    let mut kept = FxHashSet::default();
                    block
                        .row(row)
                        .into_iter()
                        .for_each(|new| schema.for_each_owned(new, |owned| _ = kept.insert(owned)));
                    let lose = |owned| gone.extend((!kept.contains(&owned)).then_some(owned));
                    schema.for_each_owned(Stored::Columns(&old, row), lose);
                }
            }
            !is_dropped
        });
        lost
    }
}

fn scrubbed(old: &Block, schema: &Schema) -> Block {
    let (mut new, mut bytes) = (old.clone(), Vec::new());
    for row in old.present.rows() {
        bytes.clear();
        old.read(&schema.layout, row, &mut bytes);
        schema.reset_transient_fields(&mut bytes);
        new.write(&schema.layout, row, Some(&bytes));
    }
    new
}
