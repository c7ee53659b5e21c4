//! The operations that the store and the model both carry out, and how they are chosen.

use std::ops::Bound;

use wardian_abi::TermOp;

use crate::{Entity, Sector};

// The components. Each has at most one field, so that a column of it is a list of rows.
pub const INDEXED: usize = 0;
pub const PLAIN: usize = 1;
pub const TEXT: usize = 2;
pub const BAG: usize = 3;
pub const HAND: usize = 4;
pub const BOOKKEEPING: usize = 5;
pub const COMPONENTS: usize = 6;

/// What each watcher watches. Nobody watches `PLAIN`, so the path for that is taken too.
pub const WATCHED: [&[usize]; 2] = [&[INDEXED, TEXT], &[INDEXED, HAND]];
/// Numbers are below this, so that equal writes and shared keys are common.
pub const NUMBERS: u64 = 5;

/// The cases of [`Dice::op`], and those that keep any run going: a write, and a spawn or despawn.
const KINDS: usize = 54;
const ALWAYS: [usize; 2] = [5, 16];

/// A number, or one or two owned ids.
pub type Val = [u64; 2];

#[derive(Clone, Debug)]
pub struct Search {
    pub terms: Vec<(TermOp, usize)>,
    pub sectors: Option<Vec<Sector>>,
    pub watcher: usize,
}

#[derive(Clone, Debug)]
pub enum Op {
    Exists(Entity),
    Get(Entity, usize),
    GetMany(Vec<Entity>, usize),
    Set(Entity, usize, Val),
    SetMany(Vec<Entity>, usize, Val),
    Add(Entity, usize, Val),
    Remove(Entity, usize),
    Despawn(Entity),
    Spawn {
        from_host: bool,
        count: u32,
        sector: Sector,
        components: Vec<(usize, Val)>,
    },
    Clone(Entity),
    IsEnabled(Entity, usize),
    SetEnabled(Entity, usize, bool),
    List(Entity),
    Resource(usize),
    SetResource(usize, Val),
    Find(usize, (Bound<u64>, Bound<u64>)),
    OwnerOf(Entity),
    SectorOf(Entity),
    Move(Entity, Sector),
    Merge(Sector, Sector),
    Query(Search),
    /// Walks a query whose first term writes, and keeps the batches.
    Hold(Search),
    /// Writes those back, with each number raised by so much.
    WriteHeld(u64),
    Advance(usize),
    Token(usize),
    ValueToken(Entity, usize),
    HaveEqual(Entity, Entity, usize),
    /// Reads the first item of a bag, by range.
    Peek(Entity),
    /// Cuts it out.
    Pop(Entity),
    Draw,
    Savepoint,
    RollBack,
}

/// For each entity, its bytes in each term.
pub type Rows = Vec<(Entity, Vec<Vec<u8>>)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Done,
    Refused,
    Number(Option<u64>),
    Bytes(Vec<Option<Vec<u8>>>),
    Entities(Vec<Entity>),
    Rows(Rows),
}

pub fn encode(component: usize, [a, b]: Val) -> Vec<u8> {
    match component {
        INDEXED | PLAIN => (a as u32).to_le_bytes().into(),
        TEXT => crate::tests::text(&word(a)),
        BAG => crate::tests::chunk(&[a, b].into_iter().filter(|id| *id != 0).collect::<Vec<_>>()),
        HAND => a.to_le_bytes().into(),
        _ => Vec::new(),
    }
}

/// Words sort as their numbers do, and 0 is the default.
pub fn word(number: u64) -> String {
    "a".repeat(number as usize)
}

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) % bound as u64) as usize
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn several<T>(&mut self, most: usize, mut one: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| one(self)).collect()
    }

    fn sector(&mut self) -> Sector {
        Sector(self.below(3) as u64)
    }

    fn bound(&mut self) -> Bound<u64> {
        let number = self.below(NUMBERS as usize) as u64;
        self.pick(&[Bound::Included(number), Bound::Excluded(number), Bound::Unbounded])
    }

    fn value(&mut self, component: usize, ids: &[Entity]) -> Val {
        match component {
            BAG if self.one_in(3) => [self.pick(ids).0, self.pick(ids).0],
            BAG | HAND if self.one_in(2) => [self.pick(ids).0, 0],
            INDEXED | PLAIN | TEXT => [self.below(NUMBERS as usize) as u64, 0],
            _ => [0, 0],
        }
    }

    fn search(&mut self, first: Option<(TermOp, usize)>) -> Search {
        use TermOp::*;
        let watcher = self.below(WATCHED.len());
        let others = self.several(3 - usize::from(first.is_some()), |dice| match dice.below(3) {
            0 => (dice.pick(&[Added, Removed, Changed, State]), dice.pick(WATCHED[watcher])),
            _ => {
                let ops = [Read, Read, With, Without, MaybeRead, Disabled, Enabled, EvenDisabled];
                (dice.pick(&ops), dice.below(BOOKKEEPING))
            }
        });
        let sectors = self.one_in(4).then(|| self.several(2, Self::sector));
        Search { terms: first.into_iter().chain(others).collect(), sectors, watcher }
    }

    /// Every kind of operation, or a few. With all of them, a common conflict hides most rare ones.
    pub fn menu(&mut self) -> Vec<usize> {
        let keep_one_in = self.pick(&[1, 2, 4]);
        (0..KINDS).filter(|kind| ALWAYS.contains(kind) || self.one_in(keep_one_in)).collect()
    }

    /// `ids` are those to choose from, of which some are stale.
    pub fn op(&mut self, menu: &[usize], ids: &[Entity], is_crowded: bool) -> Op {
        let (entity, component) = (self.pick(ids), self.below(COMPONENTS));
        let (value, number) = (self.value(component, ids), self.pick(&[INDEXED, PLAIN, TEXT]));
        match self.pick(menu) {
            0 => Op::Exists(entity),
            1..=3 => Op::Get(entity, component),
            4 => Op::GetMany(self.several(4, |dice| dice.pick(ids)), component),
            5..=9 => Op::Set(entity, component, value),
            10 => Op::SetMany(self.several(3, |dice| dice.pick(ids)), number, self.value(number, ids)),
            11 => Op::Add(entity, component, value),
            12..=14 => Op::Remove(entity, component),
            15 => Op::Despawn(entity),
            16..=19 if is_crowded => Op::Despawn(entity),
            16..=18 => {
                let mut components = self.several(3, |dice| dice.below(COMPONENTS));
                components.sort_unstable();
                components.dedup();
                let components = components.into_iter().map(|id| (id, self.value(id, ids))).collect();
                let count = self.pick(&[1, 1, 1, 3]);
                Op::Spawn { from_host: self.one_in(2), count, sector: self.sector(), components }
            }
            19 => Op::Clone(entity),
            20 => Op::IsEnabled(entity, component),
            21..=22 => Op::SetEnabled(entity, component, !self.one_in(3)),
            23 => Op::List(entity),
            24 => Op::Resource(self.pick(&[INDEXED, HAND])),
            25 if self.one_in(2) => Op::SetResource(HAND, self.value(HAND, ids)),
            25 => Op::SetResource(INDEXED, self.value(INDEXED, ids)),
            26..=27 => Op::Find(self.pick(&[INDEXED, TEXT]), (self.bound(), self.bound())),
            28 => Op::OwnerOf(entity),
            29 => Op::SectorOf(entity),
            30 => Op::Move(entity, self.sector()),
            31 if self.one_in(2) => Op::Merge(self.sector(), self.sector()),
            31..=35 => Op::Query(self.search(None)),
            36..=38 => {
                let op = self.pick(&[TermOp::Write, TermOp::MaybeWrite]);
                Op::Hold(self.search(Some((op, number))))
            }
            39..=42 => Op::WriteHeld(self.below(3) as u64),
            43 => Op::Advance(self.below(WATCHED.len())),
            44 => Op::Token(component),
            45 => Op::Draw,
            46..=47 => Op::Savepoint,
            48..=49 => Op::RollBack,
            50 => Op::ValueToken(entity, component),
            51 => Op::HaveEqual(entity, self.pick(ids), component),
            52 => Op::Peek(entity),
            _ => Op::Pop(entity),
        }
    }
}
