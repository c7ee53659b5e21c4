//! Bringing an image's types, values and modules to those of a running world.

use std::sync::Arc;

use wardian_store::{Binding, Schema};

use super::Image;
use crate::built_in::BUILT_IN;
use crate::content::Problem;
use crate::journal::tame;
use crate::types::are_equal;
use crate::upgrading::Upgrading;
use crate::{Plan, Runtime};

impl Runtime {
    /// The types of an image that this world has never had. It must be linked anew with them before it takes that.
    pub fn strange_types(&self, image: &Image) -> Vec<Arc<Schema>> {
        let all = image.store.types.iter().skip(BUILT_IN).chain(&image.events);
        all.filter(|schema| self.types.index_of(schema).is_none()).cloned().collect()
    }

    /// Upgrades an image's values, and gives its letters this world's numbers for events. Returns this world's
    /// type for each of its own. After an error the image is of no use.
    pub(super) fn adopt(
        &self,
        image: &mut Image,
        accepts_losses: bool,
    ) -> Result<(Vec<Binding>, Plan), Vec<Problem>> {
        let (mut plan, mut problems, mut types) = (Plan::default(), Vec::new(), Vec::new());
        let mut work = Upgrading::of_stored(self, &mut plan);
        let index_of = |schema: &Schema| {
            let strange =
                || vec![Problem::error("save", tame(&format!("this world has no `{}`", schema.name)))];
            self.types.index_of(schema).ok_or_else(strange)
        };
        let mut counts = None;
        for (place, stored) in image.store.types.clone().iter().enumerate() {
            let loaded = types.push_mut(
                self.types.components[if place < BUILT_IN { place } else { index_of(stored)? }].clone(),
            );
            let loaded = loaded.schema();
            if are_equal(stored, loaded) {
                image.store.types[place] = loaded.clone();
                continue;
            }
            let count = counts.get_or_insert_with(|| image.store.counts())[place];
            let converted = work.values([stored, loaded], count, |(_, room), rewrite| {
                image.store.convert(place, loaded, room, rewrite)
            });
            problems.extend(converted.err().map(|problem| *problem));
        }

        let indices = image.events.iter().map(|schema| index_of(schema)).collect::<Result<Vec<_>, _>>()?;
        for (place, (stored, index)) in image.events.iter().zip(&indices).enumerate() {
            let loaded = &self.types.events[*index];
            if !are_equal(stored, loaded) {
                let mut letters: Vec<_> =
                    image.state.letters_mut().filter(|letter| letter.event == place).collect();
                let mut rows: Vec<_> = letters.iter_mut().map(|letter| letter.row.to_vec()).collect();
                problems.extend(work.events([stored, loaded], &mut rows).err().map(|problem| *problem));
                letters.into_iter().zip(rows).for_each(|(letter, row)| letter.row = row.into());
            }
        }
        image.state.letters_mut().for_each(|letter| letter.event = indices[letter.event]);
        image.events = self.types.events.clone();
        if !Arc::ptr_eq(&image.prefabs, &self.baselines()) {
            Arc::make_mut(&mut image.prefabs).upgrade(self, &mut work);
        }

        let approved = self.post.lock().approved.clone();
        let is_open = |loss: &&String| {
            !(accepts_losses || approved.contains(*loss) || image.state.approved.contains(*loss))
        };
        problems.extend(plan.losses.iter().filter(is_open).map(|loss| {
            let help = "keep the field as it was, rename it with `was`, write a migration, or accept the loss (`--accept-losses`)";
            Problem::error("save", tame(loss)).with_help(help)
        }));
        if problems.is_empty() { Ok((types, plan)) } else { Err(problems) }
    }
}
