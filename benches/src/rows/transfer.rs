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
    row("transfer", Contender::new("wardian", || Clerks::<InWardian>::new(on_one_thread)), peers)
}

pub fn transfer_2t() -> Row {
    let peers =
        vec![Contender::new("mutex-hecs", || Clerks::<InHecs>::new(on_two_threads)).targets(1.8, 0.6)];
    row("transfer-2t", Contender::new("wardian", || Clerks::<InWardian>::new(on_two_threads)), peers)
}

fn row(name: &'static str, ours: Contender, peers: Vec<Contender>) -> Row {
    Row { name, item: "transaction", items: TRANSFERS, gauge: Gauge::Time { steps: 1 }, ours, peers }
}

/// A payer, a payee and an amount.
type Order<Id> = (Id, Id, u32);

/// The orders of one step, chosen at random and alike for each side. They are drawn before the step
/// and in the side's own ids, so that none pays for the benchmark's table of ids.
struct Orders<Id> {
    purses: Vec<Id>,
    steps: u64,
    due: Vec<Order<Id>>,
}

impl<Id: Copy> Orders<Id> {
    fn among(purses: Vec<Id>) -> Self {
        Self { purses, steps: 0, due: Vec::new() }
    }

    fn draw(&mut self) {
        self.steps += 1;
        self.due.clear();
        self.due.extend((0..TRANSFERS as u64).map(|order| {
            let draw = split_mix(self.steps, order);
            let purse = |bits: u64| self.purses[(bits & 0xff_ffff) as usize % PURSES];
            (purse(draw), purse(draw >> 24), 1 + (draw >> 48) as u32 % 100)
        }));
    }
}

/// Purses that threads can share.
trait Bank: Sync + Sized {
    type Id: Copy + Sync;

    fn open() -> Result<(Self, Vec<Self::Id>)>;

    /// Carries out an order atomically. It calls `work` between reading and writing.
    fn transfer(&self, order: Order<Self::Id>, work: impl Fn()) -> Result;

    fn balances(&self) -> Result<Vec<f64>>;
}

/// A bank, and how the orders of a step reach it.
struct Clerks<B: Bank> {
    bank: B,
    orders: Orders<B::Id>,
    carry_out: CarryOut<B>,
}

type CarryOut<B> = fn(&B, &[Order<<B as Bank>::Id>]) -> Result;

impl<B: Bank> Clerks<B> {
    fn new(carry_out: CarryOut<B>) -> Result<Self> {
        B::open().map(|(bank, purses)| Self { bank, orders: Orders::among(purses), carry_out })
    }
}

impl<B: Bank> Side for Clerks<B> {
    fn prepare(&mut self) -> Result {
        self.orders.draw();
        Ok(())
    }

    fn step(&mut self) -> Result {
        (self.carry_out)(&self.bank, &self.orders.due)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.bank.balances()
    }
}

fn on_one_thread<B: Bank>(bank: &B, orders: &[Order<B::Id>]) -> Result {
    orders.iter().try_for_each(|order| bank.transfer(*order, || ()))
}

fn on_two_threads<B: Bank>(bank: &B, orders: &[Order<B::Id>]) -> Result {
    let carry_out = |half: &[_]| {
        half.iter().try_for_each(|order| bank.transfer(*order, work)).map_err(|why| why.to_string())
    };
    let (first, second) = orders.split_at(orders.len() / 2);
    thread::scope(|scope| {
        let other = scope.spawn(|| carry_out(second));
        carry_out(first)?;
        Ok(other.join().map_err(|_| "a thread panicked")??)
    })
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
}

impl Bank for InWardian {
    type Id = Entity;

    fn open() -> Result<(Self, Vec<Entity>)> {
        let world = module::game(|game| _ = game.declare::<Purse>()).build()?.world().clone();
        let purses = world.transact(|tx| (0..PURSES).map(|_| tx.spawn(Purse { coins: COINS })).collect())?;
        Ok((Self { world }, purses))
    }

    fn transfer(&self, (payer, payee, amount): Order<Self::Id>, work: impl Fn()) -> Result {
        Ok(self.world.transact(|tx| {
            let mut purse = tx.get_mut::<Purse>(payer)?;
            work();
            if purse.coins >= amount {
                purse.coins -= amount;
                drop(purse);
                tx.get_mut::<Purse>(payee)?.coins += amount;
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
}

impl Bank for InHecs {
    type Id = hecs::Entity;

    fn open() -> Result<(Self, Vec<Self::Id>)> {
        let mut world = hecs::World::new();
        let purses = world.spawn_batch((0..PURSES).map(|_| (Purse { coins: COINS },))).collect();
        Ok((Self { world: Mutex::new(world) }, purses))
    }

    fn transfer(&self, (payer, payee, amount): Order<Self::Id>, work: impl Fn()) -> Result {
        let mut world = self.world.lock().map_err(|why| why.to_string())?;
        let purse = world.query_one_mut::<&mut Purse>(payer)?;
        work();
        if purse.coins >= amount {
            purse.coins -= amount;
            world.query_one_mut::<&mut Purse>(payee)?.coins += amount;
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
    orders: Orders<i64>,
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
        Ok(Self { database, orders: Orders::among((0..PURSES as i64).collect()) })
    }
}

impl Side for InSqlite {
    fn prepare(&mut self) -> Result {
        self.orders.draw();
        Ok(())
    }

    fn step(&mut self) -> Result {
        let prepared = |sql| self.database.prepare_cached(sql);
        let (mut begin, mut commit) = (prepared("BEGIN")?, prepared("COMMIT")?);
        // Each update reads its own row, which spares two `SELECT`s.
        let mut pay = prepared("UPDATE purses SET coins = coins - ?2 WHERE id = ?1 AND coins >= ?2")?;
        let mut earn = prepared("UPDATE purses SET coins = coins + ?2 WHERE id = ?1")?;
        for &(payer, payee, amount) in &self.orders.due {
            begin.execute([])?;
            if pay.execute((payer, amount))? == 1 {
                earn.execute((payee, amount))?;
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
