//! Many point writes of one component, under one lock.

use crate::entity::ComponentId;
use crate::reads::PointRead;
use crate::sight::Sight;
use crate::workspace::{BYTES_PER_STEP, Workspace};
use crate::writes::RowWrite;
use crate::{Binding, Entity, Transaction};

/// Few enough that a commit on another thread waits only some microseconds.
const MAX_EDITS: usize = 256;
/// The most that one of them adds to a transaction's buffers.
const EDIT_SIZE: usize = BYTES_PER_STEP + 2 * size_of::<RowWrite>() + size_of::<PointRead>();

/// What the method of [`Transaction`] with the same name does.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Edit<'a> {
    Set(&'a [u8]),
    Add(&'a [u8]),
    Remove,
}

impl Transaction {
    /// Makes the first so many edits, and says how many. It may stop at any, and does at one that would fail.
    /// It takes one more from `edits` than it makes, if it takes any and there is one.
    pub fn edit_many<'a>(
        &mut self,
        component: &Binding,
        edits: impl Iterator<Item = (Entity, Edit<'a>)>,
    ) -> usize {
        let layout = component.layout();
        let is_plain = component.view.is_whole()
            && layout.chunks == 0
            && layout.fixed_size < BYTES_PER_STEP
            && layout.owned_keying().is_none();
        if !is_plain || self.admit(component).is_err() || self.make_room(MAX_EDITS * EDIT_SIZE).is_err() {
            return 0;
        }
        let (snapshot, Workspace { reads, writes, nursery, .. }) = self.parts();
        let (state, mut made) = (&*snapshot.shared.state.read(), 0);
        for (entity, edit) in edits {
            let sight = Sight { state, at: snapshot.at, own: Some((writes, nursery)) };
            // Setting does not read the old value, so it must not conflict over that.
            let (read, value) = match edit {
                Edit::Set(row) => (ComponentId::IDS, Some(row)),
                Edit::Add(row) => (component.id, Some(row)),
                Edit::Remove => (component.id, None),
            };
            if made == MAX_EDITS || value.is_some_and(|row| component.schema().validate_row(row).is_err()) {
                break;
            }
            let Some(slot) = sight.locate(reads, entity, read) else { break };
            if read == component.id && sight.row(slot, read).is_some() == value.is_some() {
                break;
            }
            writes.write_row(entity, slot, component.id, value);
            made += 1;
        }
        made
    }
}
