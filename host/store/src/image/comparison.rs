//! What differs between two images of the same types, entity by entity.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Column, Image, Page};
use crate::block::Block;
use crate::mask::Mask;
use crate::{Entity, Sector};

/// One step from an image to another. An entity that comes is followed by its values and disabled bits.
pub enum Difference<'a> {
    /// It is new.
    Came(Sector),
    /// It is gone, with all that it had.
    Went,
    /// It is in another sector.
    Moved(Sector),
    /// Its rows of the type at this place, before and after.
    Value(usize, [Option<&'a [u8]>; 2]),
    /// Its enabled bit of the type at this place is now this.
    Enabled(usize, bool),
}

type Place<'a> = Option<(&'a Page, usize)>;

impl Image {
    /// Visits the steps from `old` to this one. Blocks that both share are not looked at.
    pub fn differences(&self, old: &Self, mut visit: impl FnMut(Entity, Difference)) {
        let twin = |page: &Page| {
            old.pages
                .binary_search_by_key(&page.number, |page| page.number)
                .ok()
                .map(|at| (at, &old.pages[at]))
        };
        let mut left: Vec<_> = old.pages.iter().map(|page| page.living).collect();
        let (mut comparer, mut arrivals) =
            (Comparer { image: self, buffers: Default::default() }, Vec::new());
        for page in &self.pages {
            let mut stayers = Mask::EMPTY;
            if let Some((at, former)) = twin(page) {
                stayers = page.living & former.living;
                if !page.is_world() && !Arc::ptr_eq(&page.ids, &former.ids) {
                    stayers.rows().for_each(|row| stayers.set(row, page.entity(row) == former.entity(row)));
                }
                left[at] = left[at] - stayers;
                comparer.pages([former, page], stayers, &mut visit);
            }
            arrivals.extend((page.living - stayers).rows().map(|row| (page, row)));
        }

        let leavers =
            || old.pages.iter().zip(&left).flat_map(|(page, rows)| rows.rows().map(move |row| (page, row)));
        let mut by_id: FxHashMap<_, _> =
            leavers().map(|(page, row)| (page.entity(row), (page, row))).collect();
        for (page, row) in arrivals {
            let entity = page.entity(row);
            let former = by_id.remove(&entity);
            match former {
                None if !page.is_world() => visit(entity, Difference::Came(page.sector)),
                Some((former, _)) if former.sector != page.sector => {
                    visit(entity, Difference::Moved(page.sector))
                }
                _ => {}
            }
            comparer.rows(entity, [former, Some((page, row))], &mut visit);
        }
        for (page, row) in leavers().filter(|(page, row)| by_id.contains_key(&page.entity(*row))) {
            match page.is_world() {
                true => comparer.rows(Entity::WORLD, [Some((page, row)), None], &mut visit),
                false => visit(page.entity(row), Difference::Went),
            }
        }
    }
}

struct Comparer<'a> {
    image: &'a Image,
    buffers: [Vec<u8>; 2],
}

/// Those of either page, each once.
fn columns<'a>([old, new]: [Option<&'a Page>; 2]) -> impl Iterator<Item = Column> + 'a {
    let of =
        |page: Option<&'a Page>| page.into_iter().flat_map(|page| &page.cells).map(|(column, _)| *column);
    of(new).chain(of(old).filter(move |column| new.is_none_or(|new| new.cell(*column).is_none())))
}

impl Comparer<'_> {
    fn pages(
        &mut self,
        pages @ [old, new]: [&Page; 2],
        rows: Mask,
        visit: &mut impl FnMut(Entity, Difference),
    ) {
        if old.sector != new.sector {
            rows.rows().for_each(|row| visit(new.entity(row), Difference::Moved(new.sector)));
        }
        for column in columns(pages.map(Some)) {
            let differing = match (column, pages.map(|page| page.cell(column))) {
                (_, [Some(a), Some(b)]) if Arc::ptr_eq(a, b) => continue,
                (Column::Values(ty), [Some(a), Some(b)]) => {
                    a.differences(&self.image.types[ty as usize].layout, b, rows)
                }
                _ => (old.present(column) ^ new.present(column)) & rows,
            };
            let blocks = pages.map(|page| page.cell(column).map(|block| &**block));
            for row in differing.rows() {
                self.cells(new.entity(row), column, blocks.map(|block| Some((block?, row))), visit);
            }
        }
    }

    fn rows(&mut self, entity: Entity, places: [Place; 2], visit: &mut impl FnMut(Entity, Difference)) {
        for column in columns(places.map(|place| place.map(|(page, _)| page))) {
            self.cells(
                entity,
                column,
                places.map(|place| place.and_then(|(page, row)| Some((&**page.cell(column)?, row)))),
                visit,
            );
        }
    }

    fn cells(
        &mut self,
        entity: Entity,
        column: Column,
        cells: [Option<(&Block, usize)>; 2],
        visit: &mut impl FnMut(Entity, Difference),
    ) {
        let has = cells.map(|cell| cell.is_some_and(|(block, row)| block.present.has(row)));
        match column {
            Column::Disabled(ty) if has[0] != has[1] => {
                visit(entity, Difference::Enabled(ty as usize, has[0]))
            }
            Column::Values(ty) => {
                for (cell, buffer) in cells.into_iter().zip(&mut self.buffers) {
                    buffer.clear();
                    cell.map(|(block, row)| block.read(&self.image.types[ty as usize].layout, row, buffer));
                }
                let rows = [0, 1].map(|side| has[side].then_some(&self.buffers[side][..]));
                if rows[0] != rows[1] {
                    visit(entity, Difference::Value(ty as usize, rows));
                }
            }
            _ => {}
        }
    }
}
