//! The game's queries.

use std::marker::PhantomData;

use wardian_abi::BatchHeader;
use wardian_sdk::internal::{TermList, batch_values, visit_batch};
use wardian_sdk::{Filter, Terms};
use wardian_store::{self as store, Term};

use crate::error::refusal;
use crate::lineup::Lineup;
use crate::open::{Open, Reach};
use crate::{Error, ErrorKind, Result, Sector};

/// The rows of a query of a [`Snapshot`](crate::Snapshot) or a [`Transaction`](crate::Transaction).
#[must_use = "a query does nothing until it is walked"]
pub struct Rows<'a, T> {
    lineup: &'a Lineup,
    source: Source<'a>,
    terms: TermList,
    sectors: Option<Vec<store::Sector>>,
    _terms: PhantomData<fn() -> T>,
}

pub(crate) enum Source<'a> {
    Snapshot(&'a store::Snapshot, Option<&'a store::Watcher>),
    Transaction(&'a Open),
}

type WriteBack<'a> = &'a mut dyn FnMut(u32, &[u8]);

impl<'a, T: Terms> Rows<'a, T> {
    pub(crate) fn new(lineup: &'a Lineup, source: Source<'a>) -> Self {
        let mut terms = TermList::new();
        T::list(&mut terms);
        Self { lineup, source, terms, sectors: None, _terms: PhantomData }
    }

    /// Keeps the entities that pass a filter, such as `(With<Tame>, Without<Poisoned>)`.
    pub fn filter<F: Filter>(mut self) -> Self {
        F::list(&mut self.terms);
        self
    }

    /// Keeps the entities in these sectors. The others' pages are only glanced at.
    pub fn in_sectors(self, sectors: &[Sector]) -> Self {
        Self { sectors: Some(sectors.iter().map(|sector| store::Sector(sector.0)).collect()), ..self }
    }

    /// The number of rows.
    pub fn count(self) -> Result<usize> {
        let mut count = 0;
        let add = |batch: &mut [u8], _: WriteBack| {
            count += BatchHeader::read(batch).unwrap_or_default().rows as usize
        };
        self.walk(add).map(|()| count)
    }

    /// Calls `body` with each row. A transaction keeps what it changes through `&mut` terms.
    pub fn for_each(self, mut body: impl FnMut(T::Item<'_>)) -> Result<()> {
        self.walk(|batch, write_back| {
            let (columns, rows) = visit_batch::<T>(batch, |value| body(T::item(value)));
            T::finish(columns, rows, write_back);
        })
    }

    /// Copies of all rows.
    pub fn to_vec(self) -> Result<Vec<T::Value>> {
        let mut values = Vec::new();
        self.walk(|batch, _| values.extend(batch_values::<T>(batch))).map(|()| values)
    }

    fn bind(&self) -> Result<store::Query> {
        let mut terms = Vec::new();
        for (index, (op, ty)) in self.terms.iter().enumerate() {
            let Some(ty) = ty else {
                terms.push(Term::entity(&self.lineup.runtime.store));
                continue;
            };
            let component = self.lineup.component(*ty)?;
            let refuse = |kind, why| {
                Err(Error::of_kind(kind, format!("`{}`: {why}", component.binding().schema().name)))
            };
            if op.writes() {
                component.writable().map_err(refusal)?;
                if matches!(self.source, Source::Snapshot(..)) {
                    return refuse(ErrorKind::ReadOnly, "a snapshot cannot be written; use a transaction");
                }
                if self.terms[..index]
                    .iter()
                    .any(|(op, other)| op.writes() && other.is_some_and(|o| o.id == ty.id))
                {
                    return refuse(ErrorKind::InUse, "the query writes it twice; name it once");
                }
            }
            terms.push(Term::new(*op, component.binding().clone()));
        }
        let mut query = store::Query::new(terms);
        if let Some(sectors) = &self.sectors {
            query = query.in_sectors(sectors.iter().copied());
        }
        let Some(tracked) = query.tracked().next() else { return Ok(query) };
        let watched = match self.source {
            Source::Snapshot(_, Some(watcher)) => query.watched_by(watcher).ok(),
            _ => None,
        };
        watched.ok_or_else(|| {
            let name = &tracked.schema().name;
            let message = format!(
                "the query tracks changes, such as those of `{name}`; walk it in the snapshot from a \
                 `Cursor` over each component that it tracks"
            );
            Error::of_kind(ErrorKind::WrongType, message)
        })
    }

    fn walk(self, mut body: impl FnMut(&mut [u8], WriteBack)) -> Result<()> {
        let (query, mut bytes) = (self.bind()?, Vec::new());
        match self.source {
            Source::Snapshot(snapshot, _) => each_batch(|position| {
                let batch = snapshot.batch(&query, position)?;
                batch.write_to_vec(&mut bytes);
                body(&mut bytes, &mut |_, _| ());
                Ok(batch.header().next)
            }),
            Source::Transaction(open) => {
                let mut work = open.work(Reach::Anything)?;
                let transaction = &mut work.attempt().store;
                let before = transaction.savepoint();
                let walked = each_batch(|position| {
                    let batch = transaction.batch(&query, position)?;
                    batch.write_to_vec(&mut bytes);
                    let mut result = Ok(batch.header().next);
                    body(&mut bytes, &mut |term, data| {
                        if let Err(why) = transaction.write_batch(batch.rows(), term as usize, data) {
                            result = Err(why);
                        }
                    });
                    result
                });
                walked.inspect_err(|_| transaction.roll_back(before))
            }
        }
    }
}

/// Calls `step` with each position of a walk, which it returns the next of.
fn each_batch(mut step: impl FnMut(u64) -> Result<u64, store::Error>) -> Result<()> {
    let mut position = step(0).map_err(refusal)?;
    while position != 0 {
        position = step(position).map_err(refusal)?;
    }
    Ok(())
}
