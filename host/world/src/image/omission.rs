//! Leaving out of an image what is not saved, or all that is one module's.

use std::sync::Arc;

use wardian_abi::Change;
use wardian_store::{Pruning, Schema};

use super::{Image, Member, Waiting};
use crate::built_in::{Origins, PART, PERSISTENCE_INFO};

impl Image {
    /// Without what is `transient`, and without the entities that are not saved. It can be encoded or hashed,
    /// and no longer restored.
    #[must_use]
    pub fn saved(mut self) -> Self {
        let is_dropped = self.store.types.iter().map(|schema| schema.is_transient()).collect();
        // An instance gets its transient components back from its prefab, so it is kept without them.
        self.store.prune(&Pruning {
            is_dropped,
            bookkeeping: &[],
            saving: Some((PERSISTENCE_INFO, Origins::PERSISTED)),
        });
        let (events, seen) = (&self.events, &self.seen);
        self.state.retain_letters(|_, letter| !events[letter.event].is_transient());
        for letter in self.state.letters_mut().filter(|letter| events[letter.event].has_transient_fields()) {
            let mut row = letter.row.to_vec();
            events[letter.event].reset_transient_fields(&mut row);
            letter.row = row.into();
        }
        self.state.queue.retain_mut(|(_, waiting)| {
            let Waiting::Changes { listener, batches, .. } = waiting else { return true };
            let schema = &seen[*listener];
            batches
                .iter_mut()
                .filter(|_| schema.has_transient_fields())
                .for_each(|(_, bytes)| scrub_changes(schema, bytes));
            !schema.is_transient()
        });
        self
    }

    /// Leaves out a module's types with their values, its events, timers and systems, and the entities that had
    /// nothing else. Its `init` will run again if it comes back. It can be encoded or hashed, and no longer restored.
    pub fn remove_module(&mut self, name: &str) {
        let is_its =
            |full: &str| full.split_once(':').is_some_and(|(module, _)| module.eq_ignore_ascii_case(name));
        let is_dropped = self.store.types.iter().map(|schema| is_its(&schema.name)).collect();
        self.store.prune(&Pruning { is_dropped, bookkeeping: &[PERSISTENCE_INFO, PART], saving: None });
        let id = self.state.modules.iter().position(|member| member.name.eq_ignore_ascii_case(name));
        let (events, state) = (&self.events, &mut self.state);
        state.retain_letters(|sender, letter| {
            !(is_its(&events[letter.event].name) || id.is_some() && sender == id)
        });
        state.queue.retain(|(_, waiting)| match waiting {
            Waiting::Changes { listener, .. } => {
                !is_its(&state.listeners[*listener].name) && !is_its(&self.seen[*listener].name)
            }
            _ => true,
        });
        state.systems.retain(|system| !is_its(&system.name));
        if let Some(member) = id.map(|id| &mut state.modules[id]) {
            *member = Member { name: member.name.clone(), ..Member::default() };
        }
        for baseline in Arc::make_mut(&mut self.prefabs).entities.values_mut() {
            baseline.rows.retain(|(schema, _)| !is_its(&schema.name));
        }
    }
}

fn scrub_changes(schema: &Schema, bytes: &mut Vec<u8>) {
    let old = std::mem::take(bytes);
    let mut rest = &old[..];
    while let Some(change) = Change::take(&mut rest) {
        let mut rows = change.rows.map(|row| row.map(<[u8]>::to_vec));
        rows.iter_mut().flatten().for_each(|row| schema.reset_transient_fields(row));
        Change { rows: rows.each_ref().map(Option::as_deref), ..change }.put(bytes);
    }
}
