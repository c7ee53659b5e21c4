//! What a transaction would do, as data from which an equal store can do the same.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::entity::{ComponentId, PageId, Slot};
use crate::growth::Bills;
use crate::nursery::Nursery;
use crate::ownership::Claim;
use crate::sight::Sight;
use crate::state::State;
use crate::table::Role;
use crate::workspace::Workspace;
use crate::{Account, Binding, Entity, Error, Schema, Sector, Transaction};

/// A recording holds it as it is laid out here.
#[derive(Default, Serialize, Deserialize)]
pub struct Redo {
    /// The rest names a type by its place here.
    pub types: Vec<String>,
    /// Whether it advances a watcher, which only its caller knows.
    pub advances: bool,
    /// Page by page.
    spawns: Vec<Vec<Spawn>>,
    writes: Vec<(u64, Write)>,
    /// Each owner with what a removed component of it held.
    let_go: Vec<(u64, u64)>,
    counters: Vec<(u64, u64)>,
    host_ids: u64,
    payer: u32,
    /// An account, a type and some bytes.
    bills: Vec<(u32, u32, u32)>,
    openers: Vec<(u64, u32)>,
}

#[derive(Serialize, Deserialize)]
struct Spawn {
    sector: u64,
    first: u64,
    count: u32,
    rows: Vec<(u32, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
enum Write {
    Value(u32, Option<Vec<u8>>),
    Enabled(u32, bool),
    Despawn,
    Move(u64),
    /// Gives the entity's whole page to a sector.
    Label(u64),
}

impl Redo {
    fn place(&mut self, state: &State, table: ComponentId) -> u32 {
        let name = &state.table(table).schema.name;
        let place = self.types.iter().position(|known| known == name).unwrap_or(self.types.len());
        self.types.extend((place == self.types.len()).then(|| name.clone()));
        place as u32
    }

    fn add_write(&mut self, sight: Sight, nursery: &Nursery, slot: Slot, table: ComponentId) {
        let (state, value) = (sight.state, sight.row(slot, table));
        let ids = match slot.page().unborn() {
            Some(_) => nursery.block((slot.page(), ComponentId::IDS)).cloned(),
            None => state.block_at((slot.page(), ComponentId::IDS), sight.at),
        };
        let row = |ids: &crate::block::Block| {
            if table == ComponentId::SECTOR { ids.present.last() } else { Some(slot.row()) }
        };
        let entity = ids.and_then(|ids| Some(ids.entity(row(&ids)?))).unwrap_or(Entity::WORLD);
        let sector = || value.map_or(0, |value| value.number(0));
        let write = match (table, &state.table(table).role) {
            (ComponentId::IDS, _) => Write::Despawn,
            (ComponentId::MOVED, _) => Write::Move(sector()),
            (ComponentId::SECTOR, _) => Write::Label(sector()),
            (_, Role::Disabled(of)) => Write::Enabled(self.place(state, *of), value.is_none()),
            _ => Write::Value(self.place(state, table), value.map(|value| value.to_vec(state.layout(table)))),
        };
        self.writes.push((entity.0, write));
    }
}

impl Transaction {
    /// What its commit would do, in the order in which that does it.
    pub fn redo(&mut self) -> Redo {
        let (snapshot, workspace) = self.parts();
        workspace.writes.sort_by_cell();
        let bulk: Vec<_> = workspace
            .writes
            .final_blocks()
            .map(|write| (write.key, write.block.clone(), write.written))
            .collect();
        let (state, Workspace { writes, nursery, bills, .. }) = (&*snapshot.shared.state.read(), &*workspace);
        let (sight, mut redo) = (workspace.sight(state, snapshot.at), Redo::default());

        redo.spawns.resize_with(nursery.pages.len(), Vec::new);
        for (index, rows) in nursery.rows_since(0) {
            let page = &nursery.pages[index];
            let seeds = page.group.shape.iter().zip(&page.blocks).skip(1);
            let seeds = seeds.filter_map(|(table, block)| {
                Some((*table, block.row(rows.start)?.to_vec(state.layout(*table))))
            });
            let seeds = seeds.map(|(table, row)| (redo.place(state, table), row)).collect();
            let (sector, first) = (page.group.sector.0, page.blocks[0].entity(rows.start).0);
            redo.spawns[index].push(Spawn { sector, first, count: rows.len() as u32, rows: seeds });
        }
        for (key, block, written) in &bulk {
            let before = key
                .0
                .unborn()
                .map_or_else(|| state.block_at(*key, snapshot.at), |_| nursery.block(*key).cloned());
            let changed = before.unwrap_or_default().differences(state.layout(key.1), block, *written);
            (changed | writes.pointed(*key))
                .rows()
                .for_each(|row| redo.add_write(sight, nursery, key.0.slot(row), key.1));
        }
        let in_bulk: rustc_hash::FxHashSet<_> = bulk.iter().map(|(key, ..)| *key).collect();
        for write in writes.final_runs().filter(|(key, _)| !in_bulk.contains(key)).flat_map(|(_, run)| run) {
            redo.add_write(sight, nursery, write.slot, write.component);
        }
        for (account, table, bytes) in bills.foreseen().filter(|(_, table, _)| state.table(*table).is_data())
        {
            let place = redo.place(state, table);
            redo.bills.push((account.0, place, bytes as u32));
        }
        let mut counters: Vec<_> =
            workspace.counters.drawn.iter().map(|(key, it)| (*key, it.value - it.read)).collect();
        counters.sort_unstable();
        Redo {
            advances: !workspace.advanced.is_empty(),
            let_go: workspace.let_go.iter().map(|(_, claim)| (claim.owner.0, claim.owned.0)).collect(),
            counters,
            host_ids: snapshot.shared.host_ids.load(Ordering::Relaxed),
            payer: bills.payer.0,
            openers: bills.openers().map(|(sector, account)| (sector.0, account.0)).collect(),
            ..redo
        }
    }

    /// Does what another would have done. `types` has one for each that the redo names, and accounts are
    /// numbered below `accounts`. Nothing of it is trusted.
    pub fn do_again(&mut self, redo: &Redo, types: &[Binding], accounts: usize) -> Result<(), Error> {
        let binding = |place: &u32| {
            types.get(*place as usize).ok_or_else(|| Error::invalid("it uses a type that it does not name"))
        };
        let account = |number: u32| match (number as usize) < accounts {
            true => Ok(Account(number)),
            false => Err(Error::invalid("it bills a module that there has never been")),
        };
        self.snapshot.shared.host_ids.fetch_max(redo.host_ids.min(u64::MAX >> 1), Ordering::Relaxed);
        redo.counters.iter().for_each(|(key, count)| _ = self.draw_many(*key, *count));
        for page in &redo.spawns {
            for Spawn { sector, first, count, rows } in page {
                let rows = rows.iter().map(|(place, row)| Ok((of_entities(binding(place)?)?, &row[..])));
                self.spawn_in(
                    Sector(*sector),
                    Entity(*first),
                    *count,
                    &rows.collect::<Result<Vec<_>, Error>>()?,
                )?;
            }
            let nursery = &mut self.parts().1.nursery;
            nursery.pages.len().checked_sub(1).into_iter().for_each(|last| nursery.seal(last));
        }
        for (entity, write) in &redo.writes {
            let entity = Entity(*entity);
            let slot = match write {
                Write::Value(place, Some(_)) if binding(place)?.schema().is_resource() => Slot::WORLD,
                _ => self.last_slot(entity)?,
            };
            let entity = if slot == Slot::WORLD { Entity::WORLD } else { entity };
            match write {
                Write::Value(place, Some(row)) => {
                    binding(place)?.schema().validate_row(row)?;
                    self.write(entity, slot, binding(place)?.id, Some(row))
                }
                Write::Value(place, None) => self.write(entity, slot, binding(place)?.id, None),
                Write::Enabled(place, on) => self.write(
                    entity,
                    slot,
                    of_entities(binding(place)?)?.id.disabled(),
                    (!on).then_some(&[]),
                ),
                Write::Despawn => self.write(entity, slot, ComponentId::IDS, None),
                Write::Move(sector) => {
                    self.write(entity, slot, ComponentId::MOVED, Some(&sector.to_le_bytes()))
                }
                Write::Label(sector) => self.write(
                    Entity::WORLD,
                    slot.page().slot(0),
                    ComponentId::SECTOR,
                    Some(&sector.to_le_bytes()),
                ),
            }?;
        }
        for (owner, owned) in &redo.let_go {
            let (slot, claim) =
                (self.last_slot(Entity(*owner))?, Claim { owner: Entity(*owner), owned: Entity(*owned) });
            self.parts().1.let_go.push((slot, claim));
        }
        let mut bills = Bills::paid_by(account(redo.payer)?);
        for (payer, place, bytes) in &redo.bills {
            bills.expect(account(*payer)?, (PageId(0), binding(place)?.id), *bytes as usize);
        }
        redo.openers
            .iter()
            .try_for_each(|(sector, opener)| account(*opener).map(|it| bills.open(Sector(*sector), it)))?;
        self.parts().1.bills = bills;
        Ok(())
    }

    fn last_slot(&mut self, entity: Entity) -> Result<Slot, Error> {
        self.look(|sight, _| sight.last_slot(entity)).ok_or(Error::NoEntity(entity))
    }

    /// A hash of what it writes of each type. Spawns, despawns and moves also count for the ids' own.
    pub fn footprint(&mut self) -> Vec<(Arc<Schema>, u64)> {
        let (snapshot, Workspace { writes, nursery, .. }) = self.parts();
        let (state, mut buffer) = (&*snapshot.shared.state.read(), Vec::new());
        let mut hashes = std::collections::BTreeMap::<_, Xxh3Default>::new();
        let mut add = |table: ComponentId, bytes: &[u8]| {
            let is_hidden = matches!(state.table(table).role, Role::BuiltIn);
            let subject =
                if is_hidden { ComponentId::IDS } else { state.table(table).subject().unwrap_or(table) };
            hashes.entry(subject).or_default().update(bytes);
        };
        let spawned = nursery.pages.iter().flat_map(|page| page.group.shape.iter().zip(&page.blocks));
        let spawned = spawned.map(|(table, block)| (*table, block.clone(), block.present));
        for (table, block, rows) in
            spawned.chain(writes.final_blocks().map(|it| (it.key.1, it.block.clone(), it.written)))
        {
            let (layout, rows) = (state.layout(table), rows & block.present);
            add(table, &rows.count().to_le_bytes()[..2]);
            layout
                .leaves
                .iter()
                .for_each(|leaf| add(table, block.packed(leaf.offset, leaf.width, rows, &mut buffer)));
            let chunks =
                rows.rows().take_while(|_| layout.chunks > 0).flat_map(|row| block.chunks_of(layout, row));
            chunks.flatten().for_each(|chunk| add(table, chunk));
        }
        for write in &writes.rows {
            add(write.component, &write.entity.0.to_le_bytes());
            add(write.component, writes.value(write).unwrap_or(&[0xff]));
        }
        hashes.into_iter().map(|(table, hash)| (state.table(table).schema.clone(), hash.digest())).collect()
    }
}

fn of_entities(binding: &Binding) -> Result<&Binding, Error> {
    if binding.schema().is_resource() {
        Err(Error::invalid("it gives an entity a resource"))
    } else {
        Ok(binding)
    }
}
