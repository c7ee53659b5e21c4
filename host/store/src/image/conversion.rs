//! Giving one of an image's types another schema.

use std::sync::Arc;

use super::{Column, Image};
use crate::Schema;
use crate::mask::Mask;
use crate::switch::{Rewrite, rewritten};

impl Image {
    /// Puts a type's values under another schema, and returns by how many bytes they have grown. Without
    /// `rewrite` the rows stay. After an error the image is of no use.
    pub fn convert(
        &mut self,
        place: usize,
        to: &Arc<Schema>,
        room: usize,
        mut rewrite: Option<Rewrite>,
    ) -> Result<usize, String> {
        let from = std::mem::replace(&mut self.types[place], to.clone());
        if rewrite.is_none() && from.layout.keyings == to.layout.keyings {
            return Ok(0);
        }
        let watches = (0..).zip(&mut self.books.watches).filter(|(_, watch)| watch.of as usize == place);
        let told = watches.filter(|_| rewrite.is_some()).map(|(number, watch)| {
            watch.is_pending = true;
            Column::Marks(number)
        });
        let (told, mut before, mut after) = (Vec::from_iter(told), 0, 0);
        for page in &mut self.pages {
            let column = Column::Values(place as u32);
            let Some((_, block)) = page.cells.iter_mut().find(|(other, _)| *other == column) else {
                continue;
            };
            before += block.weight(&from.layout);
            let room = room.saturating_add(before).saturating_sub(after);
            *block = match &mut rewrite {
                Some(rewrite) => rewritten(block, [&from, to], room, rewrite)?.into(),
                None => rewritten(block, [&from, to], room, &mut |_| Ok(()))?.into(),
            };
            after += block.weight(&to.layout);
            let changed = if page.number == 0 { Mask::EMPTY } else { block.present };
            for column in &told {
                let at =
                    page.cells.binary_search_by_key(column, |(column, _)| *column).unwrap_or_else(|at| {
                        page.cells.insert(at, (*column, Arc::default()));
                        at
                    });
                let marks = Arc::make_mut(&mut page.cells[at].1);
                marks.present = marks.present | changed;
            }
        }
        Ok(after.saturating_sub(before))
    }
}
