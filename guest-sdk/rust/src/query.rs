//! Walking the entities that match a query, a batch at a time.

use std::marker::PhantomData;

use wardian_abi::{BatchHeader, TermOp};

use crate::data::TypeInfo;
use crate::term::{Chunks, Row};
use crate::{Commands, Cx, Filter, Sector, Terms};

/// Each term's op, and its component unless it is the entity's id.
pub type TermList = Vec<(TermOp, Option<TypeInfo>)>;

/// The entities that have the components `T` and pass the filter `F`. Take one as a parameter of
/// a system or handler, and walk it as often as you like; a walk sees the run's earlier writes.
pub struct Query<T, F = (), Sectors = ()> {
    index: u32,
    sectors: Sectors,
    _types: PhantomData<fn() -> (T, F)>,
}

impl<T, F, S: Copy> Clone for Query<T, F, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F, S: Copy> Copy for Query<T, F, S> {}

/// Where a query looks: everywhere, or in a list of sectors.
pub trait Scope: Copy {
    fn sectors(self) -> Option<Vec<u64>>;
}

impl Scope for () {
    fn sectors(self) -> Option<Vec<u64>> {
        None
    }
}

impl Scope for &[Sector] {
    fn sectors(self) -> Option<Vec<u64>> {
        Some(self.iter().map(|sector| sector.0).collect())
    }
}

impl<T: Terms, F: Filter> Query<T, F> {
    pub(crate) fn new(index: u32) -> Self {
        Self { index, sectors: (), _types: PhantomData }
    }

    /// The terms that have data come first, so each one's chunk has the term's own number.
    pub(crate) fn terms() -> TermList {
        let mut terms = TermList::new();
        T::list(&mut terms);
        F::list(&mut terms);
        terms
    }

    /// The same query, over at most 4,096 sectors. The others' pages are only glanced at.
    pub fn in_sectors(self, sectors: &[Sector]) -> Query<T, F, &[Sector]> {
        Query { index: self.index, sectors, _types: PhantomData }
    }
}

impl<T: Terms, F: Filter, S: Scope> Query<T, F, S> {
    /// Calls `body` with each row. This is the fast way: thousands of rows cross at once, and a
    /// body of plain arithmetic compiles to SIMD.
    #[inline]
    pub fn for_each(self, cx: &mut Cx, mut body: impl FnMut(T::Item<'_>)) {
        self.for_each_with(cx, move |row, _| body(row));
    }

    /// Like [`for_each`](Self::for_each), but `body` can also spawn, despawn, write to any entity
    /// and queue events. Those take effect, in order, when the walk ends.
    #[inline]
    pub fn for_each_with(self, cx: &mut Cx, mut body: impl FnMut(T::Item<'_>, &mut Commands)) {
        self.for_each_batch(cx, |batch, commands| {
            let (columns, rows) = visit_batch::<T>(batch, |value| body(T::item(value), commands));
            T::finish(columns, rows, &mut |term, data| commands.write_batch(self.index, term, data));
        });
    }

    /// Copies of all rows, for a loop that needs `cx` itself: to read other entities, or to send
    /// an event now. Changing a copy changes nothing in the world.
    pub fn to_vec(self, cx: &mut Cx) -> Vec<T::Value> {
        let mut values = Vec::new();
        self.for_each_batch(cx, |batch, _| values.extend(batch_values::<T>(batch)));
        values
    }

    /// The number of rows.
    pub fn count(self, cx: &mut Cx) -> usize {
        let mut count = 0;
        self.for_each_batch(cx, |batch, _| count += header(batch).rows as usize);
        count
    }

    #[inline]
    fn for_each_batch(self, cx: &mut Cx, mut body: impl FnMut(&mut [u8], &mut Commands)) {
        let (commands, mut batch, mut position) = (cx.before_writing(), Vec::new(), 0);
        let sectors = self.sectors.sectors();
        loop {
            commands.host.next_batch(self.index, position, sectors.as_deref(), &mut batch);
            let BatchHeader { next, rows } = header(&batch);
            if rows > 0 {
                body(&mut batch, commands);
            }
            position = next;
            if next == 0 {
                break;
            }
        }
    }
}

fn header(batch: &[u8]) -> BatchHeader {
    BatchHeader::read(batch).expect("the host sends whole batches")
}

#[inline(always)]
fn open<T: Terms>(batch: &mut [u8]) -> (T::Columns<'_>, usize) {
    let rows = header(batch).rows as usize;
    (T::columns(&mut Chunks { rest: &mut batch[BatchHeader::SIZE..], term: 0 }), rows)
}

/// Copies of a batch's rows.
pub fn batch_values<T: Terms>(batch: &mut [u8]) -> impl Iterator<Item = T::Value> {
    let (mut columns, rows) = open::<T>(batch);
    (0..rows).map(move |row| T::load(&mut columns, Row { row, rows }))
}

/// Runs `body` on each row of a batch, in place, and returns the columns and the number of rows.
// As a function of its own, it tells the compiler that the batch overlaps nothing that `body` uses.
#[inline(never)]
pub fn visit_batch<T: Terms>(
    batch: &mut [u8],
    mut body: impl FnMut(&mut T::Value),
) -> (T::Columns<'_>, usize) {
    let (mut columns, rows) = open::<T>(batch);
    if rows == 0 {
        return (columns, rows);
    }
    // The compiler does not lift bounds checks out of a loop, and will not vectorise one that has
    // them. It does drop those that have passed already.
    T::check(&columns, rows);
    for row in 0..rows {
        let at = Row { row, rows };
        let mut value = T::load(&mut columns, at);
        body(&mut value);
        T::store(&mut columns, at, &value);
    }
    (columns, rows)
}
