//! What a transaction has read, and whether it is all still so.
//!
//! Values are compared, not versions. A transaction takes effect at its commit, so it is
//! serializable if everything that it read has the same value then, whatever happened between.

use std::ops::Bound;

use rustc_hash::FxHashMap;

use crate::check::Check;
use crate::entity::{CellKey, ComponentId, Entity, PageId, Revision, Slot};
use crate::entries::KeyRange;
use crate::mask::Mask;
use crate::own_entries::IndexId;
use crate::page_set::pages_of;
use crate::query::Query;
use crate::sight::Sight;
use crate::state::State;

/// How far back a new read is compared, to leave out a repeat.
const RECENT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PointRead {
    pub entity: Entity,
    /// Where the entity was, or none if it was found absent.
    pub slot: Option<Slot>,
    pub component: ComponentId,
}

/// The rarer kinds of read.
#[derive(PartialEq)]
pub(crate) enum Read {
    /// A row that is no entity's: a resource, or a page's sector.
    Row(Slot, ComponentId),
    /// Which components an entity has, and which it has disabled.
    Listing(Slot),
    Range(IndexId, Box<KeyRange>),
    Owner(Entity),
    /// All of a component's values, through a token that stands for them.
    Table(ComponentId),
}

struct QueryRead {
    query: Query,
    /// Rows on which the transaction's own writes may have changed what matches.
    own_rows: FxHashMap<PageId, Mask>,
}

/// A rolled-back savepoint's reads stay: they decided that it was rolled back.
#[derive(Default)]
pub(crate) struct Reads {
    points: Vec<PointRead>,
    queries: Vec<QueryRead>,
    others: Vec<Read>,
    /// The despawns that concern each list of watches.
    despawns: FxHashMap<Vec<ComponentId>, Vec<(u64, Entity)>>,
    /// The memory that all but `points` take.
    bytes: usize,
    /// The size at which repeats are next weeded out of `points`.
    tidy_at: usize,
}

impl Reads {
    #[inline]
    pub fn size(&self) -> usize {
        size_of_val(self.points.as_slice()) + self.bytes
    }

    #[inline]
    pub fn point(&mut self, read: PointRead) {
        self.points.push(read);
        if self.points.len() > self.tidy_at.max(1 << 20) {
            self.points.sort_unstable_by_key(|read| (read.entity, read.component));
            self.points.dedup();
            self.tidy_at = 2 * self.points.len();
        }
    }

    /// The slot of an entity that was read a moment ago, which saves a look-up before its write.
    #[inline]
    pub fn recent_slot(&self, entity: Entity) -> Option<Slot> {
        self.points.iter().rev().take(4).find(|read| read.entity == entity)?.slot
    }

    pub fn note(&mut self, read: Read) {
        if self.others.iter().rev().take(RECENT).any(|earlier| *earlier == read) {
            return;
        }
        self.bytes += size_of::<Read>();
        if let Read::Range(_, range) = &read {
            for bound in [&range.0, &range.1] {
                self.bytes +=
                    if let Bound::Included(key) | Bound::Excluded(key) = bound { key.size() } else { 48 };
            }
        }
        self.others.push(read);
    }

    pub fn query_count(&self) -> usize {
        self.queries.len()
    }

    /// Records a query's whole result.
    pub fn query(&mut self, query: &Query) -> usize {
        let mut recent = (0..self.queries.len()).rev().take(RECENT);
        recent.find(|index| self.queries[*index].query.is(query)).unwrap_or_else(|| {
            self.queries.push(QueryRead { query: query.clone(), own_rows: FxHashMap::default() });
            self.bytes += size_of::<QueryRead>() + query.size();
            self.queries.len() - 1
        })
    }

    /// The despawns that a query reports in the snapshot `at`, with their serial numbers. They are
    /// picked out once, since the log may hold any number that concern only other watchers.
    pub fn despawns(&mut self, query: &Query, state: &State, at: Revision) -> &[(u64, Entity)] {
        let advances = query.watches().map(|marks| state.table(marks).watch()?.advance_before(at));
        let since = advances.max().flatten().filter(|_| query.reports_despawns());
        let Some(since) = since else { return &[] };
        self.despawns.entry(query.watches().collect()).or_insert_with(|| {
            // One that has come back, with its sector or a checkpoint, is reported as added.
            let is_back = |entity| {
                let mut watched = query.watches().filter_map(|marks| state.table(marks).subject());
                state
                    .locate(entity, at)
                    .is_some_and(|slot| watched.any(|of| state.row(slot, of, at).is_some()))
            };
            let found = state.despawns.between((since, at), query.watches());
            let found: Vec<_> = found.filter(|(_, entity)| !is_back(*entity)).collect();
            self.bytes += size_of_val(found.as_slice());
            found
        })
    }

    /// Makes a query's record cover rows that the transaction has written.
    pub fn own_rows(&mut self, query: &Query, page: PageId, rows: Mask) {
        let index = self.query(query);
        let noted = self.queries[index].own_rows.entry(page).or_insert_with(|| {
            self.bytes += size_of::<(PageId, Mask)>();
            Mask::EMPTY
        });
        *noted = *noted | rows;
    }

    /// Takes over the reads of a fork, which has written no single row.
    pub fn absorb(&mut self, fork: &mut Self) {
        fork.points.drain(..).for_each(|read| self.point(read));
        fork.others.drain(..).for_each(|read| self.note(read));
        fork.queries.iter().for_each(|read| _ = self.query(&read.query));
    }

    #[inline]
    pub fn clear(&mut self) {
        self.points.clear();
        self.points.shrink_to(1 << 16);
        self.tidy_at = 0;
        if std::mem::take(&mut self.bytes) > 0 {
            self.queries.clear();
            self.queries.shrink_to(64);
            self.despawns = FxHashMap::default();
            self.others.clear();
            self.others.shrink_to(1 << 12);
        }
    }

    /// A component that reads differently now than in the snapshot `at`.
    pub fn first_conflict(&self, state: &State, at: Revision) -> Option<ComponentId> {
        (self.points.iter().find_map(|read| read.conflict(state, at)))
            .or_else(|| {
                self.others
                    .iter()
                    .filter(|read| state.checks(read.check()))
                    .find_map(|read| read.conflict(state, at))
            })
            .or_else(|| self.queries.iter().find_map(|read| read.conflict(state, at)))
    }
}

impl PointRead {
    fn conflict(&self, state: &State, at: Revision) -> Option<ComponentId> {
        let has_moved = || state.directory.get(self.entity) != self.slot;
        if state.checks(Check::Existence) && state.table(ComponentId::IDS).revision > at && has_moved() {
            return Some(ComponentId::IDS);
        }
        (state.checks(Check::Value) && row_differs(state, self.slot?, self.component, at))
            .then_some(self.component)
    }
}

impl Read {
    fn check(&self) -> Check {
        match self {
            Self::Row(..) => Check::Row,
            Self::Listing(_) => Check::Listing,
            Self::Range(..) => Check::Range,
            Self::Owner(_) => Check::Owner,
            Self::Table(_) => Check::Token,
        }
    }

    fn conflict(&self, state: &State, at: Revision) -> Option<ComponentId> {
        let now = state.revision;
        match *self {
            Self::Row(slot, component) => row_differs(state, slot, component, at).then_some(component),
            Self::Listing(slot) => state.components_on(slot.page()).iter().copied().find(|id| {
                state.table(*id).watch().is_none()
                    && state.row(slot, *id, at).is_some() != state.has(slot, *id)
            }),
            Self::Range((component, number), ref range) => {
                let table = state.table(component);
                let entries = &table.indexes[number];
                (table.revision > at && entries.find(range, at).ne(entries.find(range, now)))
                    .then_some(component)
            }
            Self::Owner(entity) => {
                let holders = |at| state.holders_of(entity, at);
                let differ = holders(at).ne(holders(now));
                holders(now).chain(holders(at)).find(|_| differ).map(|(_, component)| component)
            }
            Self::Table(component) => (state.table(component).revision > at).then_some(component),
        }
    }
}

impl QueryRead {
    fn conflict(&self, state: &State, at: Revision) -> Option<ComponentId> {
        if let Some(marks) = self.query.watches().find(|marks| self.has_other_news(state, *marks, at)) {
            return Some(marks);
        }
        let changed: Vec<_> = self.query.components().filter(|id| state.table(*id).revision > at).collect();
        let is_changed = |page: &PageId| changed.iter().any(|id| state.changed_since((*page, *id), at));
        let has_cell = |word| changed.iter().fold(0, |any, id| any | state.table(*id).pages.word(word));
        pages_of(1, state.pages.all.len(), has_cell)
            .filter(is_changed)
            .find_map(|page| self.conflict_on(state, page, at))
    }

    /// Whether the watcher has advanced, or has despawns to report that it had not.
    fn has_other_news(&self, state: &State, marks: ComponentId, at: Revision) -> bool {
        let mut despawns = state.despawns.between((at, state.revision), self.query.watches());
        let advanced = |marks| state.table(marks).watch().is_some_and(|watch| watch.advanced_since(at));
        state.checks(Check::Advance) && advanced(marks)
            || state.checks(Check::Despawns) && self.query.reports_despawns() && despawns.next().is_some()
    }

    fn conflict_on(&self, state: &State, page: PageId, at: Revision) -> Option<ComponentId> {
        let [then, now] =
            [at, state.revision].map(|at| self.query.matching(Sight::committed(state, at), page));
        let read = then
            | self.own_rows.get(&page).filter(|_| state.checks(Check::OwnRows)).copied().unwrap_or_default();
        let changed = || self.query.components().filter(|id| state.changed_since((page, *id), at));
        let differs = |id: &ComponentId| {
            let key = (page, *id);
            if *id == ComponentId::SECTOR {
                return !read.is_empty() && row_differs(state, page.slot(0), *id, at);
            }
            let flipped = (state.present_at(key, at) ^ state.present_now(key)) & read;
            state.checks(Check::Masks) && !flipped.is_empty()
                || state.checks(Check::Columns)
                    && self.query.reads_values_of(*id)
                    && values_differ(state, key, at, read)
        };
        changed().find(differs).or_else(|| {
            let moved = Some(then ^ now).filter(|rows| state.checks(Check::Matches) && !rows.is_empty())?;
            let is_flipped = |id: &ComponentId| {
                !((state.present_at((page, *id), at) ^ state.present_now((page, *id))) & moved).is_empty()
            };
            Some(changed().find(is_flipped).unwrap_or(ComponentId::IDS))
        })
    }
}

#[inline]
fn row_differs(state: &State, slot: Slot, component: ComponentId, at: Revision) -> bool {
    if !state.changed_since((slot.page(), component), at) {
        return false;
    }
    match [at, state.revision].map(|at| state.row(slot, component, at)) {
        [Some(then), Some(now)] => !then.equals(now, state.layout(component)),
        [then, now] => then.is_some() != now.is_some(),
    }
}

fn values_differ(state: &State, key: CellKey, at: Revision, rows: Mask) -> bool {
    let blocks = || state.block_at(key, at).zip(state.cell(key));
    !rows.is_empty()
        && blocks()
            .is_some_and(|(then, now)| !then.differences(state.layout(key.1), &now.block, rows).is_empty())
}
