//! What a transaction has read, and whether it is all still so.
//!
//! Values are compared, not versions. A transaction takes effect at its commit, so it is
//! serializable if everything that it read has the same value then, whatever happened between.

use rustc_hash::FxHashMap;

use crate::block::Block;
use crate::entity::{CellKey, ComponentId, Entity, PageId, Revision, Slot};
use crate::mask::Mask;
use crate::query::Query;
use crate::state::State;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PointRead {
    pub entity: Entity,
    /// Where the entity was, or none if it was found absent.
    pub slot: Option<Slot>,
    pub component: ComponentId,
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
    /// The memory that `queries` take.
    query_bytes: usize,
    /// The size at which repeats are next weeded out of `points`.
    tidy_at: usize,
}

impl Reads {
    pub fn size(&self) -> usize {
        size_of_val(self.points.as_slice()) + self.query_bytes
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

    /// Records a query's whole result.
    pub fn query(&mut self, query: &Query) -> usize {
        self.queries.iter().rposition(|read| read.query.is(query)).unwrap_or_else(|| {
            self.queries.push(QueryRead { query: query.clone(), own_rows: FxHashMap::default() });
            self.query_bytes += size_of::<QueryRead>() + size_of_val(&*query.terms);
            self.queries.len() - 1
        })
    }

    /// Makes a query's record cover rows that the transaction has written.
    pub fn own_rows(&mut self, query: &Query, page: PageId, rows: Mask) {
        let index = self.query(query);
        let noted = self.queries[index].own_rows.entry(page).or_insert_with(|| {
            self.query_bytes += size_of::<(PageId, Mask)>();
            Mask::EMPTY
        });
        *noted = *noted | rows;
    }

    pub fn clear(&mut self) {
        self.points.clear();
        self.points.shrink_to(1 << 16);
        self.queries.clear();
        (self.tidy_at, self.query_bytes) = (0, 0);
    }

    /// A component that reads differently now than in the snapshot `at`.
    pub fn first_conflict(&self, state: &State, at: Revision) -> Option<ComponentId> {
        let mut buffers = Default::default();
        let point = self.points.iter().find_map(|read| read.conflict(state, at, &mut buffers));
        point.or_else(|| self.queries.iter().find_map(|read| read.conflict(state, at)))
    }
}

impl PointRead {
    fn conflict(&self, state: &State, at: Revision, [then, now]: &mut [Vec<u8>; 2]) -> Option<ComponentId> {
        if state.tables[ComponentId::IDS.index()].revision > at
            && state.directory.get(self.entity) != self.slot
        {
            return Some(ComponentId::IDS);
        }
        let slot = self.slot.filter(|slot| state.changed_since((slot.page(), self.component), at))?;
        then.clear();
        now.clear();
        let was_present = state.read(slot, self.component, at, then);
        let is_present = state.read(slot, self.component, state.revision, now);
        (was_present != is_present || then != now).then_some(self.component)
    }
}

impl QueryRead {
    fn conflict(&self, state: &State, at: Revision) -> Option<ComponentId> {
        let changed: Vec<_> =
            self.query.components().filter(|id| state.tables[id.index()].revision > at).collect();
        let pages =
            state.page_ids().filter(|page| changed.iter().any(|id| state.changed_since((*page, *id), at)));
        pages.into_iter().find_map(|page| self.conflict_on(state, page, at))
    }

    fn conflict_on(&self, state: &State, page: PageId, at: Revision) -> Option<ComponentId> {
        let then = self.query.matching(|id| state.present_at((page, id), at));
        let now = self.query.matching(|id| state.present_at((page, id), state.revision));
        let own = self.own_rows.get(&page).copied().unwrap_or_default();
        let read = then | own;
        let differs = |id: &ComponentId| {
            let key = (page, *id);
            let flipped = state.present_at(key, at) ^ state.present_at(key, state.revision);
            !(flipped & (then ^ now | own)).is_empty()
                || self.query.reads_values_of(*id) && values_differ(state, key, at, read)
        };
        self.query.components().filter(|id| state.changed_since((page, *id), at)).find(differs)
    }
}

fn values_differ(state: &State, key: CellKey, at: Revision, rows: Mask) -> bool {
    let differ = |then: &Block, now: &Block| !then.differences(state.layout(key.1), now, rows).is_empty();
    !rows.is_empty()
        && state.block_at(key, at).zip(state.cell(key)).is_some_and(|(then, now)| differ(&then, &now.block))
}
