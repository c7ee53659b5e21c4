//! A transaction of the game's that moves coins between two of many entities, if the payer has enough.

use rusqlite::Connection;
use wardian::{Entity, Host, Module, World};
use wardian_sdk::Component;
use wardian_sdk::internal::abi::split_mix;

use crate::{Contender, Result, Row, Side};

const PURSES: usize = 100_000;
const COINS: u32 = 1000;
const TRANSFERS: usize = 10_000;

pub fn transfer() -> Row {
    let ours = Contender::new("wardian", InWardian::new);
    let peers = vec![Contender::new("sqlite", InSqlite::new).target(0.2)];
    Row { name: "transfer", item: "transaction", items: TRANSFERS, steps: 1, ours, peers }
}

/// Chooses payers, payees and amounts at random, alike for each side.
#[derive(Default)]
struct Orders {
    steps: u64,
}

impl Orders {
    fn next_step(&mut self) -> impl Iterator<Item = (usize, usize, u32)> {
        self.steps += 1;
        (0..TRANSFERS as u64).map(|order| {
            let draw = split_mix(self.steps, order);
            let purse = |bits: u64| (bits & 0xff_ffff) as usize % PURSES;
            (purse(draw), purse(draw >> 24), 1 + (draw >> 48) as u32 % 100)
        })
    }
}

#[derive(Component)]
struct Purse {
    coins: u32,
}

struct InWardian {
    world: World,
    purses: Vec<Entity>,
    orders: Orders,
}

impl InWardian {
    fn new() -> Result<Self> {
        let bank = Module::new("module = { name = 'bank', version = '1.0.0' }", |m| {
            m.declare::<Purse>();
        });
        let world = Host::builder().native(bank).build()?.world().clone();
        let purses = world.transact(|tx| (0..PURSES).map(|_| tx.spawn(Purse { coins: COINS })).collect())?;
        Ok(Self { world, purses, orders: Orders::default() })
    }
}

impl Side for InWardian {
    fn step(&mut self) -> Result {
        for (payer, payee, amount) in self.orders.next_step() {
            self.world.transact(|tx| {
                let mut purse = tx.get_mut::<Purse>(self.purses[payer])?;
                if purse.coins >= amount {
                    purse.coins -= amount;
                    drop(purse);
                    tx.get_mut::<Purse>(self.purses[payee])?.coins += amount;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let purses = self.world.snapshot().query::<&Purse>().to_vec()?;
        Ok(purses.iter().map(|purse| purse.coins.into()).collect())
    }
}

struct InSqlite {
    database: Connection,
    orders: Orders,
}

impl InSqlite {
    fn new() -> Result<Self> {
        let database = Connection::open_in_memory()?;
        database.execute_batch(&format!(
            "PRAGMA locking_mode = EXCLUSIVE;
             CREATE TABLE purses (id INTEGER PRIMARY KEY, coins INTEGER NOT NULL);
             WITH RECURSIVE ids (id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM ids LIMIT {PURSES})
             INSERT INTO purses SELECT id, {COINS} FROM ids;"
        ))?;
        Ok(Self { database, orders: Orders::default() })
    }
}

impl Side for InSqlite {
    fn step(&mut self) -> Result {
        let prepared = |sql| self.database.prepare_cached(sql);
        let (mut begin, mut commit) = (prepared("BEGIN")?, prepared("COMMIT")?);
        // Each update reads its own row, which spares two `SELECT`s.
        let mut pay = prepared("UPDATE purses SET coins = coins - ?2 WHERE id = ?1 AND coins >= ?2")?;
        let mut earn = prepared("UPDATE purses SET coins = coins + ?2 WHERE id = ?1")?;
        for (payer, payee, amount) in self.orders.next_step() {
            begin.execute([])?;
            if pay.execute((payer as i64, amount))? == 1 {
                earn.execute((payee as i64, amount))?;
            }
            commit.execute([])?;
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let mut select = self.database.prepare("SELECT coins FROM purses ORDER BY id")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
