//! A transaction of the game's that moves coins between two of many entities, if the payer has enough.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use wardian::{Entity, World};
use wardian_sdk::Component;
use wardian_sdk::internal::abi::split_mix;

use crate::{Contender, Gauge, Result, Row, Side, module};

const PURSES: usize = 100_000;
/// Nobody runs out, so the end does not depend on how threads interleave.
const COINS: u32 = 1_000_000;
const TRANSFERS: usize = 10_000;
/// What a transaction of `transfer-2t` does between reading the payer's purse and writing it.
const WORK: Duration = Duration::from_micros(2);

pub fn transfer() -> Row {
    let peers = vec![Contender::new("sqlite", InSqlite::new).targets(0.2, 0.07)];
    row("transfer", Contender::new("wardian", || InWardian::new().map(OneThread::new)), peers)
}

pub fn transfer_2t() -> Row {
    let peers = vec![Contender::new("mutex-hecs", || Ok(TwoThreads::new(InHecs::new()))).targets(1.8, 0.6)];
    row("transfer-2t", Contender::new("wardian", || InWardian::new().map(TwoThreads::new)), peers)
}

fn row(name: &'static str, ours: Contender, peers: Vec<Contender>) -> Row {
    Row { name, item: "transaction", items: TRANSFERS, gauge: Gauge::Time { steps: 1 }, ours, peers }
}

/// A payer, a payee and an amount.
type Order = (usize, usize, u32);

/// Chooses orders at random, alike for each side.
#[derive(Default)]
struct Orders {
    steps: u64,
}

impl Orders {
    fn next_step(&mut self) -> impl Iterator<Item = Order> + Clone + use<> {
        self.steps += 1;
        let step = self.steps;
        (0..TRANSFERS as u64).map(move |order| {
            let draw = split_mix(step, order);
            let purse = |bits: u64| (bits & 0xff_ffff) as usize % PURSES;
            (purse(draw), purse(draw >> 24), 1 + (draw >> 48) as u32 % 100)
        })
    }
}

/// Purses that threads can share.
trait Bank: Sync {
    /// Carries out an order atomically. It calls `work` between reading and writing.
    fn transfer(&self, order: Order, work: impl Fn()) -> Result;

    fn balances(&self) -> Result<Vec<f64>>;
}

struct OneThread<B>(B, Orders);

impl<B> OneThread<B> {
    fn new(bank: B) -> Self {
        Self(bank, Orders::default())
    }
}

impl<B: Bank> Side for OneThread<B> {
    fn step(&mut self) -> Result {
        self.1.next_step().try_for_each(|order| self.0.transfer(order, || ()))
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.0.balances()
    }
}

struct TwoThreads<B>(B, Orders);

impl<B> TwoThreads<B> {
    fn new(bank: B) -> Self {
        Self(bank, Orders::default())
    }
}

impl<B: Bank> Side for TwoThreads<B> {
    fn step(&mut self) -> Result {
        let (bank, orders) = (&self.0, self.1.next_step());
        let half = |first| {
            let mut orders = orders.clone().skip(first).step_by(2);
            orders.try_for_each(|order| bank.transfer(order, work)).map_err(|why| why.to_string())
        };
        thread::scope(|scope| {
            let other = scope.spawn(|| half(1));
            half(0)?;
            Ok(other.join().map_err(|_| "a thread panicked")??)
        })
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.0.balances()
    }
}

/// Going by the clock makes it as long on every machine.
fn work() {
    let start = Instant::now();
    while start.elapsed() < WORK {}
}

#[derive(Component)]
struct Purse {
    coins: u32,
}

struct InWardian {
    world: World,
    purses: Vec<Entity>,
}

impl InWardian {
    fn new() -> Result<Self> {
        let world = module::game(|game| _ = game.declare::<Purse>()).build()?.world().clone();
        let purses = world.transact(|tx| (0..PURSES).map(|_| tx.spawn(Purse { coins: COINS })).collect())?;
        Ok(Self { world, purses })
    }
}

impl Bank for InWardian {
    fn transfer(&self, (payer, payee, amount): Order, work: impl Fn()) -> Result {
        Ok(self.world.transact(|tx| {
            let mut purse = tx.get_mut::<Purse>(self.purses[payer])?;
            work();
            if purse.coins >= amount {
                purse.coins -= amount;
                drop(purse);
                tx.get_mut::<Purse>(self.purses[payee])?.coins += amount;
            }
            Ok(())
        })?)
    }

    fn balances(&self) -> Result<Vec<f64>> {
        let purses = self.world.snapshot().query::<&Purse>().to_vec()?;
        Ok(purses.iter().map(|purse| purse.coins.into()).collect())
    }
}

/// With no transactions, the lock has to be held from the read to the write.
struct InHecs {
    world: Mutex<hecs::World>,
    purses: Vec<hecs::Entity>,
}

impl InHecs {
    fn new() -> Self {
        let mut world = hecs::World::new();
        let purses = world.spawn_batch((0..PURSES).map(|_| (Purse { coins: COINS },))).collect();
        Self { world: Mutex::new(world), purses }
    }
}

impl Bank for InHecs {
    fn transfer(&self, (payer, payee, amount): Order, work: impl Fn()) -> Result {
        let mut world = self.world.lock().map_err(|why| why.to_string())?;
        let purse = world.query_one_mut::<&mut Purse>(self.purses[payer])?;
        work();
        if purse.coins >= amount {
            purse.coins -= amount;
            world.query_one_mut::<&mut Purse>(self.purses[payee])?.coins += amount;
        }
        Ok(())
    }

    fn balances(&self) -> Result<Vec<f64>> {
        let mut world = self.world.lock().map_err(|why| why.to_string())?;
        Ok(world.query_mut::<&Purse>().into_iter().map(|purse| purse.coins.into()).collect())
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
