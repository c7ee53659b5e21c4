//! What one commit did to one component, with the values before and after.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wardian_abi::ChangeKind;

use crate::block::Block;
use crate::entity::{ComponentId, Entity};
use crate::mask::Mask;
use crate::state::State;
use crate::table::Role;
use crate::{Binding, Schema, Store};

type Row = Option<Box<[u8]>>;

/// A bulk write costs it a pointer for each page. The rows are looked at only when they are asked for.
pub struct Diff {
    table: ComponentId,
    component: usize,
    schema: Arc<Schema>,
    steps: Vec<Step>,
    /// The entities whose enabled bit is another now, with that bit and their value.
    toggles: Vec<(Entity, bool, Row)>,
    /// Only a despawn can follow another step for the same entity.
    has_despawns: bool,
    kinds: u32,
    size: usize,
}

enum Step {
    Row(Entity, [Row; 2]),
    Rows { ids: Arc<Block>, blocks: [Arc<Block>; 2], rows: Box<Mask> },
}

impl Store {
    /// Has each commit publish a [`Diff`] for those of these components, and no others, whose values
    /// or enabled bits it alters.
    pub fn report_changes<'a>(&self, components: impl IntoIterator<Item = &'a Binding>) {
        let tables = &mut self.shared.state.write().tables;
        tables.iter_mut().for_each(|table| table.is_reported = false);
        for id in components.into_iter().flat_map(|component| [component.id, component.id.disabled()]) {
            tables[id.index()].is_reported = true;
        }
    }
}

fn kind_of(had: bool, has: bool) -> ChangeKind {
    match (had, has) {
        (false, _) => ChangeKind::Added,
        (true, true) => ChangeKind::Changed,
        (true, false) => ChangeKind::Removed,
    }
}

impl Diff {
    /// The component's [`Binding::index`].
    pub fn component(&self) -> usize {
        self.component
    }

    /// The bits of the kinds of change that it may hold.
    pub fn kinds(&self) -> u32 {
        self.kinds
    }

    /// The memory that it keeps.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Visits the net changes of some kinds, each with the owner's rows before and after.
    pub fn for_each(&self, kinds: u32, mut visit: impl FnMut(Entity, ChangeKind, [Option<&[u8]>; 2])) {
        let mut despawned = FxHashMap::default();
        for step in self.steps.iter().filter(|_| self.has_despawns) {
            if let Step::Row(entity, [_, None]) = step {
                despawned.insert(*entity, Some(()));
            }
        }
        let mut report = |entity, [before, mut after]: [Option<&[u8]>; 2]| {
            // The first step of an entity that ends without the component stands for them all.
            match despawned.get_mut(&entity).map(Option::take) {
                Some(None) => return,
                Some(Some(())) => after = None,
                None => {}
            }
            let kind = kind_of(before.is_some(), after.is_some());
            if before != after && kinds & kind.bit() != 0 {
                visit(entity, kind, [before, after]);
            }
        };
        let (layout, mut buffers) = (&self.schema.layout, [Vec::new(), Vec::new()]);
        for step in &self.steps {
            match step {
                Step::Row(entity, rows) => report(*entity, rows.each_ref().map(Option::as_deref)),
                Step::Rows { ids, blocks, rows } => {
                    for row in rows.rows() {
                        buffers.iter_mut().for_each(Vec::clear);
                        let found = [0, 1].map(|side| blocks[side].read(layout, row, &mut buffers[side]));
                        report(ids.entity(row), [0, 1].map(|side| found[side].then_some(&buffers[side][..])));
                    }
                }
            }
        }
        for (entity, enabled, row) in &self.toggles {
            let kind = if *enabled { ChangeKind::Enabled } else { ChangeKind::Disabled };
            if kinds & kind.bit() != 0 {
                visit(*entity, kind, [row.as_deref(); 2]);
            }
        }
    }
}

impl State {
    /// This commit's diff for a component or its hidden tag, and whether it is the tag.
    fn diff_for(&mut self, written: ComponentId) -> Option<(&mut Diff, bool)> {
        let table = self.table(written).subject().unwrap_or(written);
        let Role::Data { number, .. } = self.table(table).role else { return None };
        let index = self.diffs.iter().rposition(|diff| diff.table == table).unwrap_or_else(|| {
            let (component, schema) = (number as usize, self.table(table).schema.clone());
            let (steps, toggles, size) = (Vec::new(), Vec::new(), size_of::<Diff>());
            self.diffs.push(Diff {
                table,
                component,
                schema,
                steps,
                toggles,
                has_despawns: false,
                kinds: 0,
                size,
            });
            self.diffs.len() - 1
        });
        Some((&mut self.diffs[index], table != written))
    }

    /// Notes a change to one row of a table that is reported.
    pub fn report_row(&mut self, table: ComponentId, entity: Entity, rows: [Option<&[u8]>; 2]) {
        match self.diff_for(table) {
            Some((diff, true)) => diff.toggles.push((entity, rows[1].is_none(), None)),
            Some((diff, false)) => {
                diff.kinds |= kind_of(rows[0].is_some(), rows[1].is_some()).bit();
                diff.size += size_of::<Step>() + rows.iter().flatten().map(|row| row.len()).sum::<usize>();
                diff.steps.push(Step::Row(entity, rows.map(|row| row.map(Box::from))));
            }
            None => {}
        }
    }

    /// Notes the last value of a despawned entity's component.
    pub fn report_despawn(&mut self, table: ComponentId, entity: Entity, row: Option<&[u8]>) {
        if let Some((diff, false)) = self.diff_for(table) {
            diff.has_despawns = true;
            self.report_row(table, entity, [row, None]);
        }
    }

    /// Notes that `rows` differ between two blocks.
    pub fn report_rows(
        &mut self,
        table: ComponentId,
        ids: &Arc<Block>,
        blocks: [&Arc<Block>; 2],
        rows: Mask,
    ) {
        let [had, has] = blocks.map(|block| block.present & rows);
        match self.diff_for(table) {
            Some((diff, true)) => {
                diff.toggles.extend(rows.rows().map(|row| (ids.entity(row), had.has(row), None)))
            }
            Some((diff, false)) => {
                for (kind, rows) in [
                    (ChangeKind::Added, has - had),
                    (ChangeKind::Changed, has & had),
                    (ChangeKind::Removed, had - has),
                ] {
                    diff.kinds |= if rows.is_empty() { 0 } else { kind.bit() };
                }
                diff.size +=
                    blocks.iter().map(|block| block.chunk_bytes(&diff.schema.layout, rows)).sum::<usize>();
                // A page of spawns comes once for each gap that it fills.
                if let Some(Step::Rows { ids: same, blocks: [_, last], rows: earlier }) =
                    diff.steps.last_mut()
                    && Arc::ptr_eq(same, ids)
                    && Arc::ptr_eq(last, blocks[1])
                    && had.is_empty()
                {
                    return **earlier = **earlier | rows;
                }
                diff.size += size_of::<Step>() + size_of::<Mask>() + blocks[0].size() + blocks[1].size();
                diff.steps.push(Step::Rows {
                    ids: ids.clone(),
                    blocks: blocks.map(Arc::clone),
                    rows: rows.into(),
                });
            }
            None => {}
        }
    }

    /// The diffs of the commit that has just been applied, ordered by component.
    pub fn take_diffs(&mut self) -> Vec<Diff> {
        let mut diffs = std::mem::take(&mut self.diffs);
        for Diff { table, schema, toggles, kinds, size, .. } in &mut diffs {
            toggles.retain_mut(|(entity, enabled, row)| {
                let Some(slot) = self.directory.get(*entity) else { return false };
                *row = self.row(slot, *table, self.revision).map(|row| row.to_vec(&schema.layout).into());
                *kinds |= if *enabled { ChangeKind::Enabled } else { ChangeKind::Disabled }.bit();
                *size += size_of::<Step>() + row.as_ref().map_or(0, |row| row.len());
                true
            });
        }
        diffs.sort_by_key(|diff| diff.component);
        diffs
    }
}
