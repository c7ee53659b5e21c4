//! A system's or the game's place in the history of some components.

use std::fmt;
use std::sync::Arc;

use crate::editor::Editor;
use crate::entity::{ComponentId, Revision};
use crate::marks::{Marks, Watch};
use crate::state::State;
use crate::store::Shared;
use crate::table::{Role, Table};
use crate::{Binding, Error, Snapshot, Store, Transaction};

/// What the tracking terms of a query are relative to. Clones share one place, and tracking ends
/// when the last is dropped, those that queries hold included.
#[derive(Clone)]
pub struct Watcher(Arc<Watches>);

struct Watches {
    shared: Arc<Shared>,
    /// The index of each watched component, which outlasts a switch, and the table of its marks.
    tables: Vec<(usize, Arc<MarksTable>)>,
}

/// Vacates its table when it is dropped.
struct MarksTable {
    shared: Arc<Shared>,
    id: ComponentId,
}

impl Store {
    /// Starts tracking some components. The watcher knows nothing yet, so all that exists is added.
    pub fn watch<'a>(&self, components: impl IntoIterator<Item = &'a Binding>) -> Result<Watcher, Error> {
        self.watch_after(None, components)
    }

    /// The same, but it shares its place with `former` in the components that both watch.
    pub fn watch_after<'a>(
        &self,
        former: Option<&Watcher>,
        components: impl IntoIterator<Item = &'a Binding>,
    ) -> Result<Watcher, Error> {
        let shared = self.shared.clone();
        let checked = components
            .into_iter()
            .map(|binding| shared.check(binding).map(|()| (binding.index(), binding.id)));
        let mut components = checked.collect::<Result<Vec<_>, _>>()?;
        components.sort_unstable();
        components.dedup();
        let known = former.filter(|former| Arc::ptr_eq(&former.0.shared, &shared));
        let known = known.map_or(&[][..], |former| &former.0.tables);
        let tables = shared.edit(&mut shared.state.write(), None, &mut Vec::new(), |editor| {
            let table = |(index, of)| {
                let start =
                    || (index, Arc::new(MarksTable { shared: shared.clone(), id: editor.start_watch(of) }));
                known.iter().find(|(other, _)| *other == index).cloned().unwrap_or_else(start)
            };
            components.into_iter().map(table).collect()
        });
        Ok(Watcher(Arc::new(Watches { shared, tables })))
    }
}

impl Transaction {
    /// Has the commit move the watcher past all changes so far, this transaction's own included.
    pub fn advance(&mut self, watcher: &Watcher) -> Result<(), Error> {
        if !Arc::ptr_eq(&watcher.0.shared, &self.parts().0.shared) {
            return Err(Error::invalid("the watcher belongs to another store"));
        }
        self.make_room(size_of::<Watcher>())?;
        self.parts().1.advanced.push(watcher.clone());
        Ok(())
    }
}

impl Watcher {
    /// Opens a snapshot and advances past it in one step, which cannot conflict. That snapshot has
    /// every change since the advance before.
    pub fn catch_up(&self) -> Snapshot {
        let shared = &self.0.shared;
        let state = &mut *shared.state.write();
        let snapshot = Snapshot::open(shared.clone());
        shared.edit(state, None, &mut Vec::new(), |editor| {
            self.tables().for_each(|marks| editor.advance(marks))
        });
        snapshot
    }

    /// The [`Binding::index`] of each component that it watches, in rising order.
    pub fn components(&self) -> impl Iterator<Item = usize> {
        self.0.tables.iter().map(|(index, _)| *index)
    }

    /// False if there is sure to be nothing to report, so that its system need not run.
    pub fn has_changes(&self) -> bool {
        !self.is_idle_since(&self.0.shared.state.read(), Revision::MAX)
    }

    /// Whether advancing it in the snapshot `at` would do nothing.
    pub(crate) fn is_idle_since(&self, state: &State, at: Revision) -> bool {
        let mut watches = self.tables().filter_map(|marks| state.table(marks).watch());
        watches.all(|watch| !watch.pending && !watch.advanced_since(at))
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = ComponentId> {
        self.0.tables.iter().map(|(_, marks)| marks.id)
    }

    pub(crate) fn table_for(&self, component: &Binding) -> Option<ComponentId> {
        let found = self.0.tables.iter().find(|(of, _)| *of == component.index());
        found.filter(|_| self.0.shared.check(component).is_ok()).map(|(_, marks)| marks.id)
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watcher").field(&Vec::from_iter(self.components().zip(self.tables()))).finish()
    }
}

impl Drop for MarksTable {
    fn drop(&mut self) {
        let (state, marks) = (&mut *self.shared.state.write(), &self.id);
        let Some(of) = state.table(*marks).subject() else { return };
        state.tables[of.index()].watches.retain(|watch| watch != marks);
        state.pages.all.iter_mut().for_each(|page| page.components.retain(|id| id != marks));
        state.tables[marks.index()] = Table::new(state.tag_schema(), Role::Vacant);
        state.despawns.hasten_trim();
    }
}

impl Editor<'_> {
    fn start_watch(&mut self, of: ComponentId) -> ComponentId {
        let state = &mut *self.state;
        let table = Table::new(state.tag_schema(), Role::Marks(Watch::new(of, self.stamp.revision)));
        let marks = match state.tables.iter().position(|table| matches!(table.role, Role::Vacant)) {
            Some(index) => {
                state.tables[index] = table;
                ComponentId(index as u32)
            }
            None => state.add_table(table),
        };
        state.tables[of.index()].watches.push(marks);
        for page in state.page_ids() {
            let present = self.state.present_now((page, of));
            self.edit_marks((page, marks), |_| Marks { touched: present, flipped: present });
        }
        marks
    }

    pub fn advance(&mut self, marks: ComponentId) {
        if self.state.table(marks).watch().is_none_or(|watch| !watch.pending) {
            return;
        }
        for page in self.state.table(marks).pages.clone().into_pages() {
            let key = (page, marks);
            // A page that is touched on every tick keeps its cell; any other loses it one advance later.
            match self.state.cell(key).map(|cell| cell.block.present.is_empty()) {
                Some(true) => self.state.free_if_unused(key),
                Some(false) => self.edit_marks(key, |_| Marks::default()),
                None => {}
            }
        }
        if let Some(watch) = self.state.tables[marks.index()].watch_mut() {
            watch.advance(self.stamp.revision, self.open);
        }
        self.state.despawns.hasten_trim();
    }
}
