//! The calls through which a module walks its queries and hands back the columns that it has written.

use wardian_abi::MAX_SECTORS;
use wardian_store::{Batch, BatchRows, Sector};

use crate::call::{Answer, unanswerable};
use crate::{Call, Trap, cost};

/// How far a run has got in one query.
#[derive(Default)]
pub(crate) struct Walk {
    latest: Option<BatchRows>,
    next: u64,
    /// The rows of this walk so far, and of the longest one, which have earned their fuel.
    rows: u64,
    paid_rows: u64,
}

#[allow(missing_docs)]
impl Call<'_> {
    pub fn next_batch(&mut self, query: u32, position: u64, sectors: Option<&[u64]>) -> Result<Batch, Trap> {
        let (queries, index) = (&self.function.queries, query as usize);
        let query =
            queries.get(index).ok_or_else(|| Trap::breach(format_args!("it has no query {index}")))?;
        let query = self.part.as_ref().filter(|_| index == 0).map_or(query, |part| &part.query);
        let named = sectors.map_or(0, <[u64]>::len);
        if named > MAX_SECTORS {
            return Err(Trap::new(format!(
                "it walks {named} sectors at once, and the limit is {MAX_SECTORS}"
            )));
        }
        let within = sectors.map(|sectors| query.in_sectors(sectors.iter().copied().map(Sector)));
        let batch =
            self.attempt.store.batch(within.as_ref().unwrap_or(query), position).map_err(unanswerable)?;
        let (header, decodes) = (batch.header(), query.decodes());

        self.walks.resize_with(queries.len(), Walk::default);
        let walk = &mut self.walks[index];
        // A walk that jumps about starts its count again, so that no row earns fuel twice.
        let earlier = if position != 0 && position == walk.next { walk.rows } else { 0 };
        (walk.next, walk.rows) = (header.next, earlier + u64::from(header.rows));
        walk.latest = Some(batch.rows().clone());
        let unpaid = walk.rows.saturating_sub(walk.paid_rows);
        walk.paid_rows += unpaid;
        self.earn(unpaid);

        let conversions = if decodes { u64::from(header.rows) * cost::CONVERSION } else { 0 };
        let search = (batch.pages_visited() + named) as u64 * cost::VISIT;
        self.crossed.rows += u64::from(header.rows);
        self.charge_call(batch.size(), search + conversions)?;
        Ok(batch)
    }

    pub fn write_batch(&mut self, query: u32, term: u32, data: &[u8]) -> Answer<()> {
        self.charge_call(data.len(), 0)?;
        self.witness((query, term, data));
        let rows = self.walks.get_mut(query as usize).and_then(|walk| walk.latest.take());
        let rows = rows.ok_or_else(|| Trap::breach(format_args!("it has read no batch of query {query}")))?;
        let write = |call: &mut Self| Ok(call.attempt.store.write_batch(&rows, term as usize, data)?);
        let written = match self.function.queries[query as usize].writes_owners() {
            true => self.answer(|call| call.writing(write)),
            false => self.answer(write),
        };
        self.walks[query as usize].latest = Some(rows);
        written
    }
}
