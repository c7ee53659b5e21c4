//! Foreseeing what a transaction will add to each account, so that a limit can refuse it in time.

use rustc_hash::FxHashMap;

use crate::block::Block;
use crate::entity::{CellKey, ComponentId, Revision};
use crate::nursery::Nursery;
use crate::schema::Layout;
use crate::state::State;
use crate::writes::{Writes, WritesMark};
use crate::{Account, Holdings, Savepoint, Sector, Transaction};

/// How far a transaction's logs reach: its writes, and its spawns.
type Reach = (WritesMark, usize);

#[derive(Default)]
pub(crate) struct Bills {
    /// Who gets the growth that nobody foresaw.
    pub payer: Account,
    /// Whose the writes past the last sweep are.
    actor: Account,
    /// Each with the number of `items` before it.
    sweeps: Vec<(Reach, usize)>,
    items: Vec<Item>,
    pending: FxHashMap<Account, Holdings>,
    /// The rows that cells have been foreseen to make room for.
    capacities: FxHashMap<CellKey, usize>,
    openers: FxHashMap<Sector, Account>,
}

struct Item {
    account: Account,
    amount: Holdings,
    cause: Cause,
}

enum Cause {
    /// With the capacity that the cell had in `capacities` before.
    Cell(CellKey, usize),
    Sector(Sector),
    Spawns,
}

impl Bills {
    pub fn paid_by(payer: Account) -> Self {
        Self { payer, ..Self::default() }
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.payer, self.actor) = Default::default();
        self.sweeps.clear();
        if self.items.capacity() > 0 {
            *self = Self::default();
        }
    }

    #[inline]
    pub fn size(&self) -> usize {
        2 * size_of_val(self.items.as_slice()) + size_of_val(self.sweeps.as_slice())
    }

    pub fn opener(&self, sector: Sector) -> Option<Account> {
        self.openers.get(&sector).copied()
    }

    pub fn openers(&self) -> impl Iterator<Item = (Sector, Account)> {
        self.openers.iter().map(|(sector, account)| (*sector, *account))
    }

    pub fn open(&mut self, sector: Sector, opener: Account) {
        self.openers.insert(sector, opener);
    }

    /// Whose doing each growth of a table is, in order.
    pub fn foreseen(&self) -> impl Iterator<Item = (Account, ComponentId, usize)> {
        self.items.iter().filter_map(|item| match item.cause {
            Cause::Cell((_, table), _) => Some((item.account, table, item.amount.bytes)),
            _ => None,
        })
    }

    pub fn expect(&mut self, account: Account, cell: CellKey, bytes: usize) {
        self.items.push(Item {
            account,
            amount: Holdings { bytes, ..Holdings::default() },
            cause: Cause::Cell(cell, 0),
        });
    }

    pub fn by_table(&self) -> FxHashMap<ComponentId, Vec<(Account, usize)>> {
        let mut tables = FxHashMap::<_, Vec<(Account, usize)>>::default();
        for (payer, table, more) in self.foreseen() {
            let list = tables.entry(table).or_default();
            match list.last_mut() {
                Some((account, bytes)) if *account == payer => *bytes += more,
                _ => list.push((payer, more)),
            }
        }
        tables
    }

    fn add(&mut self, amount: Holdings, cause: Cause) {
        *self.pending.entry(self.actor).or_default() += amount;
        self.items.push(Item { account: self.actor, amount, cause });
    }

    /// Bills a cell's room for so many rows, and `more` bytes beside its columns.
    fn foresee(&mut self, state: &State, key: CellKey, rows: usize, more: usize) {
        let committed = state.cell(key).map_or(0, |cell| cell.block.capacity());
        if rows <= committed && more == 0 {
            return;
        }
        let earlier = self.capacities.get(&key).copied().unwrap_or(0);
        let (had, needs) = (committed.max(earlier), rows.next_power_of_two());
        let header = if had == 0 { size_of::<Block>() } else { 0 };
        let bytes = header + needs.saturating_sub(had) * state.layout(key.1).width() + more;
        if bytes > 0 {
            self.capacities.insert(key, had.max(needs));
            self.add(Holdings { bytes, ..Holdings::default() }, Cause::Cell(key, earlier));
        }
    }

    fn sweep(&mut self, state: &State, at: Revision, writes: &Writes, nursery: &Nursery, from: Reach) {
        for run in writes.rows_since(from.0).chunk_by(|a, b| a.cell() == b.cell()) {
            let key @ (_, component) = run[0].cell();
            let (layout, mut rows, mut more) = (state.layout(component), 0, 0);
            for (slot, row) in run.iter().filter_map(|write| Some((write.slot, writes.value(write)?))) {
                rows = rows.max(slot.row() + 1);
                if layout.chunks > 0 || !layout.keyings.is_empty() {
                    let old =
                        state.row(slot, component, at).map_or(0, |old| beside(layout, old.size(layout)));
                    more += beside(layout, row.len()).saturating_sub(old);
                }
            }
            if rows > 0 && component != ComponentId::MOVED {
                self.foresee(state, key, rows, more);
            }
        }
        for write in writes.blocks_since(from.0) {
            let layout = state.layout(write.key.1);
            let old =
                state.cell(write.key).map(|cell| &*cell.block).or(nursery.block(write.key).map(|b| &**b));
            let [old, new] =
                [old, Some(&*write.block)].map(|block| block.map_or(0, |block| block.weight(layout)));
            self.foresee(state, write.key, 0, new.saturating_sub(old));
        }
        for (index, rows) in nursery.rows_since(from.1) {
            let page = &nursery.pages[index];
            for (component, block) in page.group.shape.iter().zip(&page.blocks) {
                let layout = state.layout(*component);
                let more = rows.len() * beside(layout, block.row_size(layout, rows.start));
                self.foresee(state, (Nursery::page_id(index), *component), rows.end, more);
            }
            self.add(Holdings { entities: rows.len(), ..Holdings::default() }, Cause::Spawns);
        }
    }

    pub fn roll_back(&mut self, to: &Savepoint) {
        let is_undone =
            |((writes, spawns), _): &mut (Reach, usize)| !writes.is_within(to.writes) || *spawns > to.spawns;
        let mut kept = self.items.len();
        while let Some((_, before)) = self.sweeps.pop_if(is_undone) {
            kept = before;
        }
        for Item { account, amount, cause } in self.items.drain(kept..).rev() {
            *self.pending.entry(account).or_default() -= amount;
            match cause {
                Cause::Cell(key, earlier) => _ = self.capacities.insert(key, earlier),
                Cause::Sector(sector) => _ = self.openers.remove(&sector),
                Cause::Spawns => {}
            }
        }
    }
}

/// The weight of one row of this length, beside its columns.
fn beside(layout: &Layout, len: usize) -> usize {
    layout.weight_beside_columns(1, len - layout.fixed_size - 4 * layout.chunks)
}

impl Transaction {
    /// Names whoever the transaction as a whole is for.
    pub fn pay_as(&mut self, payer: Account) {
        self.parts().1.bills.payer = payer;
    }

    /// Bills all that was written since the last call to the account that it named, and names the
    /// next. Returns the former.
    pub fn act_for(&mut self, next: Account) -> Account {
        self.sweep(None);
        std::mem::replace(&mut self.parts().1.bills.actor, next)
    }

    /// Bills the writes so far, and with the last of them a sector that they are the first to use.
    pub fn sweep(&mut self, opened: Option<Sector>) {
        let (snapshot, workspace) = self.parts();
        let bills = &mut workspace.bills;
        let (from, to) = (
            bills.sweeps.last().map(|(extent, _)| *extent),
            (workspace.writes.mark(), workspace.nursery.mark()),
        );
        let from = from.unwrap_or_default();
        if to.0.is_within(from.0) && to.1 == from.1 {
            return;
        }
        bills.sweeps.push((to, bills.items.len()));
        if bills.actor != Account::HOST {
            bills.sweep(
                &snapshot.shared.state.read(),
                snapshot.at,
                &workspace.writes,
                &workspace.nursery,
                from,
            );
            if let Some(sector) = opened {
                bills.open(sector, bills.actor);
                bills.add(Holdings { sectors: 1, ..Holdings::default() }, Cause::Sector(sector));
            }
        }
    }

    /// Whether a sector holds no entity, and this transaction has not been billed for it. The commit
    /// does not check the answer.
    pub fn is_unopened(&mut self, sector: Sector) -> bool {
        let (snapshot, workspace) = self.parts();
        workspace.bills.opener(sector).is_none() && !snapshot.shared.state.read().pages.is_in_use(sector)
    }

    /// What each account has been billed for so far.
    pub fn pending(&mut self) -> &FxHashMap<Account, Holdings> {
        &self.parts().1.bills.pending
    }
}
