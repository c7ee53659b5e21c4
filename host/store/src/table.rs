//! One component type's values, and what the store keeps beside them.

use std::sync::Arc;

use crate::cell::Cell;
use crate::entity::ComponentId;
use crate::entries::Entries;
use crate::marks::Watch;
use crate::page_set::PageSet;
use crate::schema::{Schema, View};

/// Enabled bits, sectors and marks are hidden components, so that they are versioned, written,
/// undone and validated by the same code as any value.
pub(crate) enum Role {
    /// One of the constants of [`ComponentId`].
    BuiltIn,
    Data {
        /// Whether having it keeps an entity from being naked.
        substantial: bool,
        /// Its [`Binding::index`](crate::Binding::index).
        number: u32,
        view: Arc<View>,
    },
    /// A tag on the entities whose component is disabled.
    Disabled(ComponentId),
    Marks(Watch),
    /// Left by a watcher that has been dropped.
    Vacant,
}

pub(crate) struct Table {
    pub schema: Arc<Schema>,
    pub role: Role,
    /// The last commit that wrote to any cell.
    pub revision: u64,
    /// The commits that failed because it had changed.
    pub conflicts: u64,
    /// Whether commits publish a diff for it.
    pub is_reported: bool,
    /// By page.
    pub cells: Vec<Option<Box<Cell>>>,
    /// The pages that have a cell.
    pub pages: PageSet,
    /// One for each of the schema's keyings.
    pub indexes: Vec<Entries>,
    /// The tables that hold its watchers' marks.
    pub watches: Vec<ComponentId>,
}

impl Table {
    pub fn new(schema: Arc<Schema>, role: Role) -> Self {
        let indexes = schema.layout.keyings.iter().map(|_| Entries::default()).collect();
        Self {
            schema,
            role,
            revision: 0,
            conflicts: 0,
            is_reported: false,
            cells: Vec::new(),
            pages: PageSet::default(),
            indexes,
            watches: Vec::new(),
        }
    }

    /// Whether a commit has to find out which rows really change.
    #[inline]
    pub fn is_observed(&self) -> bool {
        self.is_reported || !self.indexes.is_empty() || !self.watches.is_empty()
    }

    pub fn is_data(&self) -> bool {
        matches!(self.role, Role::Data { .. })
    }

    pub fn index(&self) -> Option<usize> {
        if let Role::Data { number, .. } = self.role { Some(number as usize) } else { None }
    }

    pub fn is_substantial(&self) -> bool {
        matches!(self.role, Role::Data { substantial: true, .. })
    }

    /// The component that a hidden one is about.
    pub fn subject(&self) -> Option<ComponentId> {
        match &self.role {
            Role::Disabled(of) | Role::Marks(Watch { of, .. }) => Some(*of),
            _ => None,
        }
    }

    pub fn watch(&self) -> Option<&Watch> {
        if let Role::Marks(watch) = &self.role { Some(watch) } else { None }
    }

    pub fn watch_mut(&mut self) -> Option<&mut Watch> {
        if let Role::Marks(watch) = &mut self.role { Some(watch) } else { None }
    }
}
