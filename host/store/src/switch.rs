//! Giving component types new schemas, all in one commit.
//!
//! A new version of a type is a table of its own. The values move over to it, so a snapshot from
//! before goes on reading the old one.

use std::sync::Arc;

use crate::block::Block;
use crate::cell::Extent;
use crate::editor::Editor;
use crate::entity::{CellKey, ComponentId, PageId, Revision, Slot};
use crate::growth::Bills;
use crate::mask::Mask;
use crate::stored::Stored;
use crate::{Account, Binding, Entity, Error, Schema, Snapshot, Store};

/// The most rows, and about the most bytes, that are rewritten at once.
const BATCH_ROWS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;

/// Replaces some rows of the old schema with rows of the new, or says why it cannot.
pub type Rewrite<'a> = &'a mut dyn FnMut(&mut [Vec<u8>]) -> Result<(), String>;

/// All of one type's values under its new schema, ready for [`Store::switch`].
pub struct Converted {
    from: ComponentId,
    to: ComponentId,
    at: Revision,
    payer: Account,
    blocks: Vec<(PageId, Arc<Block>)>,
    /// Whether the rows are others than they were.
    is_change: bool,
    /// By how many bytes the type grows.
    pub growth: usize,
}

impl Snapshot {
    fn blocks_of(&self, component: &Binding) -> Vec<(PageId, Arc<Block>)> {
        let state = self.shared.state.read();
        let pages = state.table(component.id).pages.clone().into_pages();
        let blocks = pages.filter_map(|page| Some((page, state.block_at((page, component.id), self.at)?)));
        blocks.filter(|(_, block)| !block.present.is_empty()).collect()
    }

    /// How many entities have a component, or whether a resource has been set.
    pub fn count(&self, component: &Binding) -> usize {
        self.blocks_of(component).iter().map(|(_, block)| block.present.count()).sum()
    }

    /// Makes `to`'s values of `from`'s, which may add `room` bytes at most. Without `rewrite`, both
    /// must have the same rows.
    pub fn convert(
        &self,
        [from, to]: [&Binding; 2],
        (payer, room): (Account, usize),
        mut rewrite: Option<Rewrite>,
    ) -> Result<Converted, String> {
        let mut blocks = self.blocks_of(from);
        let before: usize = blocks.iter().map(|(_, block)| block.weight(from.layout())).sum();
        let (schemas, mut after) = ([from, to].map(|binding| &**binding.schema()), 0);
        for (_, block) in &mut blocks {
            let room = before.saturating_add(room).saturating_sub(after);
            match &mut rewrite {
                Some(rewrite) => *block = rewritten(block, schemas, room, rewrite)?.into(),
                // The rows are the same, but an index is new that they may not suit.
                None if to.layout().keyings != from.layout().keyings => {
                    *block = rewritten(block, schemas, room, &mut |_| Ok(()))?.into();
                }
                None => {}
            }
            after += block.weight(to.layout());
        }
        let (is_change, growth) = (rewrite.is_some(), after.saturating_sub(before));
        Ok(Converted { from: from.id, to: to.id, at: self.at, payer, blocks, is_change, growth })
    }
}

pub(crate) fn rewritten(
    old: &Block,
    [from, to]: [&Schema; 2],
    room: usize,
    rewrite: Rewrite,
) -> Result<Block, String> {
    let (mut new, mut waiting) = (Block::default(), old.present.rows().peekable());
    while waiting.peek().is_some() {
        let (mut places, mut rows, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(place) = waiting.next_if(|_| places.len() < BATCH_ROWS && bytes < BATCH_BYTES) {
            places.push(place);
            let row: &mut Vec<u8> = rows.push_mut(Vec::new());
            old.read(&from.layout, place, row);
            bytes += row.len() + to.default_row().len();
        }
        rewrite(&mut rows)?;
        for (place, row) in places.into_iter().zip(rows) {
            to.validate_row(&row).map_err(|why| why.to_string())?;
            check_claims((from, Stored::Columns(old, place)), (to, Stored::Row(&row)))?;
            new.write(&to.layout, place, Some(&row));
        }
        if new.weight(&to.layout) > room {
            return Err("its values would pass its module's limit on the store (`store_bytes`)".into());
        }
    }
    Ok(new)
}

/// An upgrade that could make a row own more would be a way to capture any entity.
fn check_claims(old: (&Schema, Stored), new: (&Schema, Stored)) -> Result<(), String> {
    let [mut had, has] = [old, new].map(|(schema, row)| {
        let mut owned: Vec<Entity> = Vec::new();
        if schema.layout.owned_keying().is_some() {
            schema.for_each_owned(row, |entity| owned.push(entity));
        }
        owned
    });
    had.sort_unstable();
    match has.into_iter().find(|entity| had.binary_search(entity).is_err()) {
        Some(entity) => {
            Err(format!("a value would come to own entity {entity}; take ownership in a system instead"))
        }
        None => Ok(()),
    }
}

impl Store {
    /// Moves each type's values, enabled bits and watchers to its new version, unless a value has changed
    /// since it was converted. No transaction that is open can commit after this. `kept` has every
    /// type that may be used from now on. `holds` can call it off, at a moment between commits.
    pub fn switch(
        &self,
        converted: Vec<Converted>,
        kept: &[Binding],
        holds: impl FnOnce() -> bool,
    ) -> Result<(), Error> {
        let state = &mut *self.shared.lock_for_commit();
        if converted.iter().any(|one| state.table(one.from).revision > one.at) || !holds() {
            return Err(Error::Contention);
        }
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            editor.state.barrier = editor.stamp.revision;
            converted.into_iter().for_each(|one| editor.switch(one));
        });
        // Each costs every look-up of an owner something, so those that no snapshot can see must go.
        let mut owning = std::mem::take(&mut state.owning);
        owning.retain(|(id, _)| state.table(*id).cells.iter().any(Option::is_some));
        owning.extend(kept.iter().filter_map(|one| Some((one.id, one.layout().owned_keying()?))));
        owning.sort_unstable();
        owning.dedup();
        state.owning = owning;
        Ok(())
    }
}

/// Nobody watches a resource.
fn on_entities(page: PageId, block: &Block) -> Mask {
    if page == Slot::WORLD.page() { Mask::EMPTY } else { block.present }
}

impl Editor<'_> {
    fn switch(&mut self, Converted { from, to, payer, blocks, is_change, .. }: Converted) {
        for (page, block) in &blocks {
            self.replace_block((*page, from), Arc::default());
            self.replace_block((*page, to), block.clone());
            // Those who watch the new version already have seen nothing of the old.
            self.mark((*page, to), on_entities(*page, block), on_entities(*page, block));
        }
        for page in self.state.table(from.disabled()).pages.clone().into_pages() {
            let tags = self.replace_block((page, from.disabled()), Arc::default());
            self.replace_block((page, to.disabled()), tags);
        }
        for marks in std::mem::take(&mut self.state.tables[from.index()].watches) {
            self.state.tables[marks.index()].watch_mut().into_iter().for_each(|watch| watch.of = to);
            self.state.tables[to.index()].watches.push(marks);
        }
        for (page, block) in blocks.iter().filter(|_| is_change) {
            self.mark((*page, to), on_entities(*page, block), Mask::EMPTY);
        }

        let state = &mut *self.state;
        state.pages.rename(from, to);
        state.reweigh();
        state.accounts.transfer(from, to);
        state.accounts.transfer(from.disabled(), to.disabled());
        state.settle_accounts(&Bills::paid_by(payer));
    }

    /// Keeps the indexes in step, and tells no watcher. Returns the old block.
    fn replace_block(&mut self, key: CellKey, new: Arc<Block>) -> Arc<Block> {
        let ids = self.state.cell((key.0, ComponentId::IDS)).map(|cell| cell.block.clone());
        let old = std::mem::replace(self.state.edit(key, self.stamp, Extent::Block).0, new.clone());
        let entity = |row| ids.as_ref().map_or(Entity::WORLD, |ids| ids.entity(row));
        let changes =
            || (old.present | new.present).rows().map(|row| (entity(row), old.row(row), new.row(row)));
        self.state.reindex(key.1, self.stamp, changes);
        self.state.note_if_empty(key);
        old
    }
}
