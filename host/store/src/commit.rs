//! Validates a transaction and applies it. Once it is valid, nothing can fail.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::block::Block;
use crate::check::Check;
use crate::editor::Editor;
use crate::entity::{ComponentId, Entity, PAGE_SLOTS, Revision, Sector};
use crate::mask::Mask;
use crate::nursery::Nursery;
use crate::ownership::{self, Claim};
use crate::page::Group;
use crate::state::State;
use crate::warming::warm;
use crate::workspace::Workspace;
use crate::writes::{RowWrite, Writes};
use crate::{Diff, Error, Snapshot};

pub(crate) fn commit(
    snapshot: &mut Snapshot,
    workspace: &mut Workspace,
    publish: impl FnOnce(Vec<Diff>),
) -> Result<usize, Error> {
    let shared = &*snapshot.shared;
    let mut state = shared.lock_for_commit();
    if state.revision != snapshot.at {
        if snapshot.at < state.barrier {
            return Err(Error::Conflict("the loaded types".into()));
        }
        if let Some(component) = first_conflict(&state, workspace, snapshot.at) {
            let component = state.table(component).subject().unwrap_or(component);
            let table = &mut state.tables[component.index()];
            table.conflicts += 1;
            return Err(Error::Conflict(table.schema.name.clone()));
        }
        if let Some(entity) = workspace.nursery.first_clash(&state.directory) {
            return Err(Error::id_in_use(entity));
        }
    }
    let claims = ownership::check(&state, snapshot, workspace)?;
    check_for_pages(&state, workspace, &claims)?;

    snapshot.closed = true;
    let mut open = std::mem::take(&mut workspace.open);
    shared.edit(&mut state, Some(snapshot.at), &mut open, |editor| {
        editor.apply(workspace, &claims, snapshot.at);
        editor.state.settle_accounts(&workspace.bills);
    });
    workspace.open = open;
    publish(if state.diffs.is_empty() { Vec::new() } else { state.take_diffs() });
    Ok(std::mem::take(&mut state.followed))
}

fn first_conflict(state: &State, workspace: &Workspace, at: Revision) -> Option<ComponentId> {
    let mut drawn = workspace.counters.drawn.iter();
    if state.checks(Check::Streams) && drawn.any(|(key, counter)| state.counter(*key) != counter.read) {
        return Some(ComponentId::IDS);
    }
    workspace.reads.first_conflict(state, at)
}

/// Refuses a commit that might need more pages than can be numbered.
#[inline]
fn check_for_pages(state: &State, workspace: &Workspace, claims: &[Claim]) -> Result<(), Error> {
    // An unborn page needs one page at most, and so does each entity that moves.
    let Workspace { writes, nursery, .. } = workspace;
    let Some(left) = state.pages.left().checked_sub(nursery.pages.len()) else { return Err(out_of_pages()) };
    if state.entities + nursery.pages.len() * PAGE_SLOTS <= left {
        return Ok(());
    }
    let moved = writes.rows.iter().filter(|write| write.component == ComponentId::MOVED);
    let starts = moved.map(|write| write.entity).chain(claims.iter().map(|claim| claim.owned));
    if ownership::count_families(state, starts, usize::MAX) > left { Err(out_of_pages()) } else { Ok(()) }
}

#[cold]
pub(crate) fn out_of_pages() -> Error {
    Error::Limit("the store is out of pages; use fewer sectors, or merge some".into())
}

impl Editor<'_> {
    #[inline]
    fn apply(&mut self, workspace: &mut Workspace, claims: &[Claim], at: Revision) {
        let Workspace { writes, nursery, counters, let_go, advanced, .. } = workspace;
        for (key, counter) in counters.drawn.iter().filter(|(_, counter)| counter.value != counter.read) {
            self.state.counters.insert(*key, counter.value);
        }
        let mut newborn = Vec::new();
        if writes.has_blocks() || !nursery.pages.is_empty() {
            writes.fold_rows_into_blocks(|component| self.state.layout(component));
            newborn = finish_unborn(self.state, writes, nursery);
            let bulk = writes.blocks_since(Default::default());
            self.state.warm(bulk.iter().map(|write| write.key));
            warm(bulk.iter().map(|write| &write.block));
            for write in writes.final_blocks().filter(|write| write.key.0.unborn().is_none()) {
                self.write_block(write.key, &mut write.block, write.written, at);
            }
        }
        let moves = self.write_points(writes);
        if writes.has_removals || !newborn.is_empty() || !claims.is_empty() || !moves.is_empty() {
            let orphans = self.replace_entities(writes, newborn);
            // Removing a component releases what it owned, unless that left its entity naked.
            let naked = let_go.iter().filter(|(slot, _)| !writes.despawns(*slot)).map(|(_, claim)| claim);
            self.cascade(claims.iter().chain(naked), orphans);
            self.settle(&moves, claims);
        }
        for watcher in advanced {
            watcher.tables().for_each(|marks| self.advance(marks));
        }
    }

    /// Applies the point writes to living entities, and returns the moves that they ask for.
    #[inline]
    fn write_points(&mut self, writes: &Writes) -> Vec<(Entity, Sector)> {
        // Grouping a few by cell would cost more than it saves.
        let is_plain = |write: &RowWrite| {
            self.state.table(write.component).is_data() && write.slot.page().unborn().is_none()
        };
        if writes.are_few_and_final() && writes.rows.iter().all(is_plain) {
            for write in &writes.rows {
                self.write(write.entity, write.slot, write.component, writes.value(write));
            }
            return Vec::new();
        }
        let mut moves = Vec::new();
        for (key, run) in writes.final_runs() {
            match key.1 {
                ComponentId::MOVED => moves.extend(run.map(|write| (write.entity, sector_in(writes, write)))),
                _ if key.0.unborn().is_some() => {}
                ComponentId::IDS => {}
                ComponentId::SECTOR => run.for_each(|write| self.label(key.0, sector_in(writes, write))),
                _ => self.write_rows(key, run.map(|write| (write.entity, write.slot, writes.value(write)))),
            }
        }
        moves
    }

    /// Carries out despawns and spawns, drops the naked, and returns what those that went had owned.
    fn replace_entities(&mut self, writes: &Writes, newborn: Vec<(Group, Blocks)>) -> Vec<Entity> {
        let mut orphans = Vec::new();
        // Despawns come first, so that the newborn can take their slots.
        for write in writes.rows.iter().filter(|write| write.component == ComponentId::IDS) {
            self.despawn(write.entity, &mut orphans);
        }
        for (group, blocks) in newborn {
            self.place(&group, blocks);
        }
        // What clothes one entity mostly clothes the next, which is then found without a search.
        let mut clothing = None;
        for write in writes.rows.iter().filter(|write| writes.value(write).is_none()) {
            let is_clothed = |id| self.state.has(write.slot, id);
            if !self.state.table(write.component).is_data() || clothing.is_some_and(is_clothed) {
                continue;
            }
            let Some(slot) = self.state.directory.get(write.entity) else { continue };
            let mut on_page = self.state.components_on(slot.page()).iter().copied();
            clothing = on_page.find(|id| self.state.table(*id).is_substantial() && self.state.has(slot, *id));
            if clothing.is_none() {
                self.despawn(write.entity, &mut orphans);
            }
        }
        orphans
    }

    /// Moves the living rows of an unborn page to free slots.
    pub fn place(&mut self, group: &Group, blocks: Blocks) {
        let ids = &blocks[&ComponentId::IDS];
        let mut living = ids.present;
        if group.shape.len() == 1 {
            // These were made with no component, and live only if they have been given one.
            let substantial = blocks.iter().filter(|(id, _)| self.state.table(**id).is_substantial());
            living = living & substantial.fold(Mask::EMPTY, |any, (_, block)| any | block.present);
        }
        self.state.entities += living.count();
        for mut from in living.runs() {
            self.state.accounts.count_spawns(&ids.column(0, 8).as_chunks().0[from.clone()]);
            while !from.is_empty() {
                let (page, to) = self.take_slots(group, from.len(), blocks.keys().copied());
                let moved = from.start..from.start + to.len();
                self.state.directory.insert(moved.clone().map(|row| ids.entity(row)), page.slot(to.start));
                for (component, source) in &blocks {
                    self.write_new((page, *component), [ids, source], moved.clone(), to.start);
                }
                from.start = moved.end;
            }
        }
    }
}

fn sector_in(writes: &Writes, write: &RowWrite) -> Sector {
    Sector(writes.value(write).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u64::from_le_bytes(*bytes)))
}

type Blocks = BTreeMap<ComponentId, Arc<Block>>;

/// The unborn pages with the transaction's later writes applied.
fn finish_unborn(state: &State, writes: &mut Writes, nursery: &mut Nursery) -> Vec<(Group, Blocks)> {
    if nursery.pages.is_empty() {
        return Vec::new();
    }
    let unborn = std::mem::take(nursery).pages.into_iter();
    let mut pages: Vec<(Group, Blocks)> = unborn
        .map(|page| (page.group.clone(), page.group.shape.iter().copied().zip(page.blocks).collect()))
        .collect();
    for write in writes.final_blocks() {
        if let Some(index) = write.key.0.unborn() {
            pages[index].1.insert(write.key.1, write.block.clone());
        }
    }
    for write in writes.final_runs().flat_map(|(_, run)| run) {
        let Some((group, blocks)) = write.slot.page().unborn().map(|index| &mut pages[index]) else {
            continue;
        };
        match write.component {
            ComponentId::MOVED => {}
            ComponentId::SECTOR => group.sector = sector_in(writes, write),
            component => {
                let block = Arc::make_mut(blocks.entry(component).or_default());
                block.write(state.layout(component), write.slot.row(), writes.value(write));
            }
        }
    }
    pages
}
