//! Splitting a query's rows among several threads, whose work becomes one transaction again.

use crate::entity::{PageId, Slot};
use crate::scan::Scan;
use crate::{Error, Query, Snapshot, Store, Transaction};

/// Starts transactions on another's snapshot.
pub struct ForkPoint(Snapshot);

impl ForkPoint {
    /// One that is for reading and for writing batches back, and then for [`Transaction::absorb`].
    pub fn fork(&self) -> Transaction {
        Transaction::new(self.0.twin(), tracing::Span::none())
    }
}

impl Store {
    /// True only if a query has no row now. It takes no transaction, and often cannot tell.
    pub fn is_surely_empty(&self, query: &Query) -> bool {
        let state = self.shared.state.read();
        let has_all =
            |word| query.needs().fold(u64::MAX, |all, id| all & state.table(id).pages.word(word)) != 0;
        query.watches().next().is_none_or(|_| !query.reports_despawns())
            && !(0..state.pages.all.len().div_ceil(64)).any(has_all)
    }
}

impl Transaction {
    /// Forks would not see its writes, so it must have none.
    pub fn fork_point(&mut self) -> Result<ForkPoint, Error> {
        match self.parts() {
            (_, workspace) if workspace.has_changes() => {
                Err(Error::invalid("a transaction forks before it writes"))
            }
            (snapshot, _) => Ok(ForkPoint(snapshot.twin())),
        }
    }

    /// Whether a query has a row.
    pub fn has_rows(&mut self, query: &Query) -> Result<bool, Error> {
        self.snapshot.shared.check_query(query)?;
        let (snapshot, workspace) = self.parts();
        Ok(Scan::survey(snapshot, workspace, query, 0).selection.rows > 0)
    }

    /// Cuts a query, between pages, into parts of about so many rows, or else into `most` larger
    /// ones. None of them is empty.
    pub fn split(&mut self, query: &Query, rows: usize, most: usize) -> Result<Vec<Query>, Error> {
        self.snapshot.shared.check_query(query)?;
        let (snapshot, workspace) = self.parts();
        let (mut starts, mut counted, mut last, mut position) = (Vec::new(), rows, None, 0);
        loop {
            let plan = Scan::survey(snapshot, workspace, query, position);
            for piece in &plan.selection.pieces {
                // Despawned entities come on the world's page, and stay with the last part.
                let is_new_page =
                    last.replace(piece.page) != Some(piece.page) && piece.page != Slot::WORLD.page();
                if starts.is_empty() || counted >= rows && is_new_page {
                    starts.push(piece.page);
                    counted = 0;
                }
                counted += piece.rows.len();
            }
            position = plan.next;
            if position == 0 {
                break;
            }
        }
        let starts: Vec<_> = starts.iter().copied().step_by(starts.len().div_ceil(most).max(1)).collect();
        let ends = starts.iter().skip(1).copied().chain([PageId::FIRST_UNBORN]);
        Ok(starts.iter().zip(ends).map(|(start, end)| query.on_pages(start.index()..end.index())).collect())
    }

    /// Takes in what a fork has read, drawn and written back. The reads stay even on an error.
    pub fn absorb(&mut self, mut fork: Self) -> Result<(), Error> {
        let (at, theirs) = (fork.snapshot.at, fork.parts().1);
        if at != self.snapshot.at || !theirs.writes.rows.is_empty() || !theirs.nursery.pages.is_empty() {
            return Err(Error::invalid("a fork shares its origin's snapshot, and writes only batches"));
        }
        let (snapshot, ours) = self.parts();
        ours.reads.absorb(&mut theirs.reads);
        theirs.doom.take().map_or(Ok(()), Err)?;
        ours.make_room(theirs.writes.size())?;
        for (key, counter) in &theirs.counters.drawn {
            let reached = ours.counters.draw(*key, 0, || counter.read);
            ours.counters.draw(*key, counter.value.saturating_sub(reached), || counter.read);
        }
        let state = snapshot.shared.state.read();
        for write in theirs.writes.final_blocks() {
            ours.writes.write_block(write.key, state.layout(write.key.1), write.block.clone(), write.written);
        }
        Ok(())
    }
}
