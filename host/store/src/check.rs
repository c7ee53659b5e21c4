//! The kinds of validation. Tests switch each off in turn, to show that they would miss it.

use crate::state::State;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Check {
    /// An entity that was looked for is where it was, or still absent.
    Existence,
    /// One entity's component has the value that it had, or is still absent.
    Value,
    /// So has a resource, or a page's sector.
    Row,
    Listing,
    Range,
    Owner,
    Token,
    /// A query finds the same entities.
    Matches,
    /// They have the same optional components, enabled bits and marks.
    Masks,
    /// They have the same values.
    Columns,
    /// Rows that match only through the transaction's own writes are checked too.
    OwnRows,
    /// A query's watcher has not advanced.
    Advance,
    /// It has no further despawn to report.
    Despawns,
    /// Nobody else has drawn from the same stream.
    Streams,
}

impl State {
    #[cfg(not(test))]
    #[inline]
    pub fn checks(&self, _: Check) -> bool {
        true
    }

    #[cfg(test)]
    pub fn checks(&self, check: Check) -> bool {
        self.skipped != Some(check)
    }
}
