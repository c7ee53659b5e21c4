//! Empties the pages that churn has thinned.

use crate::Store;
use crate::entity::ComponentId;

impl Store {
    /// Moves the entities of thin pages into the gaps of others, a whole page at a time, until
    /// `budget` entities have moved. Returns how many did.
    ///
    /// This changes the order of rows, by the committed state alone. So call it at fixed points,
    /// such as between ticks. An open transaction that has used a moved entity will conflict.
    pub fn compact(&self, budget: usize) -> usize {
        let state = &mut *self.shared.lock_for_commit();
        let thin = state.pages.thin();
        if !thin.iter().any(|page| state.pages.can_vacate(*page)) {
            return 0;
        }
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            let mut moved = 0;
            for page in thin {
                if moved >= budget || !editor.state.pages.can_vacate(page) {
                    continue;
                }
                let Some(ids) = editor.state.cell((page, ComponentId::IDS)) else { continue };
                let living: Vec<_> =
                    ids.block.present.rows().map(|row| (ids.block.entity(row), row)).collect();
                let sector = editor.state.pages.close(page);
                moved += living.len();
                living.into_iter().for_each(|(entity, row)| editor.relocate(entity, page.slot(row), sector));
            }
            moved
        })
    }
}
