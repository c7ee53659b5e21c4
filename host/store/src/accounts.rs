//! Who has made the store as large as it is.
//!
//! An entity counts for whoever spawned it, which its id tells, and a sector for whoever first put
//! an entity in it. A table's bytes are shared among those whose commits grew it. When it shrinks,
//! the first to be credited is whoever spawned the last entity that the commit despawned, or else the
//! committer, and then everyone in proportion.

use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::entity::ComponentId;
use crate::growth::Bills;
use crate::state::State;
use crate::{Entity, IdStream, Sector, Store};

/// Someone who can be billed. The numbers should be dense.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Account(pub u32);

impl Account {
    /// The default, which has no limits.
    pub const HOST: Self = Self(0);
}

/// How much of the store is one account's doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holdings {
    /// Of columns, values and indexes.
    pub bytes: usize,
    /// That live.
    pub entities: usize,
    /// That hold an entity.
    pub sectors: usize,
}

impl AddAssign for Holdings {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.entities += other.entities;
        self.sectors += other.sectors;
    }
}

impl SubAssign for Holdings {
    fn sub_assign(&mut self, other: Self) {
        self.bytes -= other.bytes;
        self.entities -= other.entities;
        self.sectors -= other.sectors;
    }
}

#[derive(Default)]
pub(crate) struct Accounts {
    holdings: Vec<Holdings>,
    /// By its number. A stream that is not here is the host's.
    streams: FxHashMap<u64, Account>,
    openers: FxHashMap<Sector, Account>,
    /// By table. They add up to the weights of its cells.
    shares: FxHashMap<ComponentId, Vec<(Account, usize)>>,
    /// Whose entity this commit has last despawned.
    bereft: Option<Account>,
    /// By how much this commit has grown each table, with repeats.
    pub changes: Vec<(ComponentId, isize)>,
}

impl Store {
    /// Bills an account for the entities of these streams. A stream must never change hands.
    pub fn assign(&self, streams: impl IntoIterator<Item = (IdStream, Account)>) {
        let numbered = streams.into_iter().map(|(stream, account)| (stream.number(), account));
        self.shared.state.write().accounts.streams.extend(numbered);
    }

    /// Shows `look` the holdings by account. Those past the end have none.
    pub fn holdings<T>(&self, look: impl FnOnce(&[Holdings]) -> T) -> T {
        look(&self.shared.state.read().accounts.holdings)
    }
}

impl Accounts {
    fn of(&mut self, account: Account) -> &mut Holdings {
        let index = account.0 as usize;
        if self.holdings.len() <= index {
            self.holdings.resize(index + 1, Holdings::default());
        }
        &mut self.holdings[index]
    }

    #[inline]
    pub fn spawner(&self, entity: Entity) -> Account {
        self.streams.get(&IdStream::split(entity).0).copied().unwrap_or_default()
    }

    pub fn count_spawns(&mut self, entities: &[[u8; 8]]) {
        let entity = |bytes: &[u8; 8]| Entity(u64::from_le_bytes(*bytes));
        for run in entities.chunk_by(|a, b| IdStream::split(entity(a)).0 == IdStream::split(entity(b)).0) {
            self.of(self.spawner(entity(&run[0]))).entities += run.len();
        }
    }

    pub fn count_despawn(&mut self, entity: Entity) {
        let spawner = *self.bereft.insert(self.spawner(entity));
        // It may have come from storage before its spawner was loaded.
        self.of(spawner).entities = self.of(spawner).entities.saturating_sub(1);
    }

    pub fn shares_of(&self, table: ComponentId) -> &[(Account, usize)] {
        self.shares.get(&table).map_or(&[], Vec::as_slice)
    }

    /// Bills a table's bytes anew, so far as they go. The rest are the host's.
    pub fn share_out(&mut self, table: ComponentId, shares: impl Iterator<Item = (Account, usize)>) {
        let mut left = 0;
        for (account, bytes) in self.shares.remove(&table).unwrap_or_default() {
            self.of(account).bytes -= bytes;
            left += bytes;
        }
        for (account, bytes) in shares.chain([(Account::HOST, usize::MAX)]) {
            if left > 0 {
                self.grow(table, account, bytes.min(left));
                left -= bytes.min(left);
            }
        }
    }

    pub fn openers(&self) -> impl Iterator<Item = (Sector, Account)> {
        self.openers.iter().map(|(sector, account)| (*sector, *account))
    }

    /// Does nothing for a sector that is not in use.
    pub fn set_opener(&mut self, sector: Sector, opener: Account) {
        if let Some(former) = self.openers.get_mut(&sector).map(|it| std::mem::replace(it, opener)) {
            self.of(former).sectors -= 1;
            self.of(opener).sectors += 1;
        }
    }

    /// Makes one table's shares, and this commit's changes to it, another's.
    pub fn transfer(&mut self, from: ComponentId, to: ComponentId) {
        if let Some(shares) = self.shares.remove(&from) {
            self.shares.insert(to, shares);
        }
        self.changes.iter_mut().filter(|(table, _)| *table == from).for_each(|(table, _)| *table = to);
    }

    fn grow(&mut self, table: ComponentId, account: Account, bytes: usize) {
        let shares = self.shares.entry(table).or_default();
        match shares.iter_mut().find(|(other, _)| *other == account) {
            Some((_, share)) => *share += bytes,
            None => shares.push((account, bytes)),
        }
        self.of(account).bytes += bytes;
    }

    fn shrink(&mut self, table: ComponentId, first: Account, mut left: usize) {
        let mut shares = self.shares.remove(&table).unwrap_or_default();
        shares.sort_by_key(|(account, _)| *account != first);
        let mut rest: usize = shares.iter().map(|(_, share)| share).sum();
        for (account, share) in &mut shares {
            let part = (left as u128 * *share as u128).div_ceil(rest.max(1) as u128) as usize;
            let freed = if *account == first { left } else { part }.min(*share);
            (rest, left) = (rest - *share, left - freed);
            *share -= freed;
            self.of(*account).bytes -= freed;
        }
        shares.retain(|(_, share)| *share > 0);
        self.shares.insert(table, shares);
    }

    fn bill_changes(&mut self, bills: &Bills) {
        let (mut changes, mut foreseen) = (std::mem::take(&mut self.changes), bills.by_table());
        changes.sort_unstable_by_key(|(table, _)| *table);
        for of_table in changes.chunk_by(|a, b| a.0 == b.0) {
            let (table, net) = (of_table[0].0, of_table.iter().map(|(_, change)| change).sum::<isize>());
            let Ok(mut left) = usize::try_from(net) else {
                self.shrink(table, self.bereft.unwrap_or(bills.payer), net.unsigned_abs());
                continue;
            };
            for (account, bytes) in foreseen.remove(&table).unwrap_or_default() {
                self.grow(table, account, bytes.min(left));
                left -= bytes.min(left);
            }
            self.grow(table, bills.payer, left);
        }
        changes.clear();
        self.changes = changes;
    }
}

impl State {
    /// Finds how the cells that have been written have grown.
    #[inline]
    pub fn reweigh(&mut self) {
        while let Some(((page, id), before)) = self.touched.pop() {
            let table = &mut self.tables[id.index()];
            let Some(cell) = &mut table.cells[page.index()] else { continue };
            let weight = cell.block.weight(&table.schema.layout);
            if weight == 0 && cell.block.capacity() > 0 {
                // Whether an empty cell is freed depends on snapshots, which no bill may.
                cell.block = Arc::default();
            }
            if weight != before {
                self.accounts.changes.push((id, weight as isize - before as isize));
            }
        }
    }

    /// Bills what has been done since the last time.
    #[inline]
    pub fn settle_accounts(&mut self, bills: &Bills) {
        self.reweigh();
        if !self.accounts.changes.is_empty() {
            self.accounts.bill_changes(bills);
        }
        self.accounts.bereft = None;
        while let Some(sector) = self.pages.toggled_sectors.pop() {
            let accounts = &mut self.accounts;
            match (self.pages.is_in_use(sector), accounts.openers.get(&sector).copied()) {
                (true, None) => {
                    let opener = bills.opener(sector).unwrap_or_default();
                    accounts.openers.insert(sector, opener);
                    accounts.of(opener).sectors += 1;
                }
                (false, Some(opener)) => {
                    accounts.openers.remove(&sector);
                    accounts.of(opener).sectors -= 1;
                }
                _ => {}
            }
        }
    }
}
