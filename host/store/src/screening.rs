//! Testing many entities against one filter, and reading what it names, under one lock.

use wardian_abi::put_chunk;

use crate::entity::ComponentId;
use crate::reads::{PointRead, Reads};
use crate::sight::Sight;
use crate::{Binding, Entity, Error, Transaction};

/// Once so many bytes have been read, no further entity is.
const MAX_BYTES: usize = 64 << 10;

/// One part of a filter.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    /// What it is about.
    pub component: &'a Binding,
    /// Whether the entity must have that, or else must not.
    pub is_wanted: bool,
    /// Whether it counts where it is disabled.
    pub even_disabled: bool,
}

impl Transaction {
    /// How many entities in a row, from the first on, live and meet all conditions. It may stop early. For
    /// each, `out` gets a chunk that holds a chunk for each wanted component.
    pub fn screen(
        &mut self,
        entities: &[u64],
        conditions: &[Condition],
        out: &mut Vec<u8>,
    ) -> Result<usize, Error> {
        conditions.iter().try_for_each(|condition| self.snapshot.shared.check(condition.component))?;
        self.make_room(entities.len() * (1 + 2 * conditions.len()) * size_of::<PointRead>())?;
        self.look(|sight, reads| {
            for (passed, entity) in entities.iter().enumerate() {
                let (start, mut passes) = (out.len(), Ok(false));
                put_chunk(out, |out| passes = sight.screen(reads, Entity(*entity), conditions, out));
                if start > MAX_BYTES || !passes? {
                    out.truncate(start);
                    return Ok(passed);
                }
            }
            Ok(entities.len())
        })
    }
}

impl Sight<'_> {
    #[inline]
    fn screen(
        self,
        reads: &mut Reads,
        entity: Entity,
        conditions: &[Condition],
        out: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        let Some(slot) = self.locate(reads, entity, ComponentId::IDS) else { return Ok(false) };
        let mut read = |component| {
            if slot.page().unborn().is_none() {
                reads.point(PointRead { entity, slot: Some(slot), component });
            }
            self.row(slot, component)
        };
        for &Condition { component, is_wanted, even_disabled } in conditions {
            match read(component.id).filter(|_| even_disabled || read(component.id.disabled()).is_none()) {
                Some(row) if is_wanted && component.view.is_whole() => {
                    put_chunk(out, |out| row.append(component.layout(), out));
                }
                Some(row) if is_wanted => {
                    let mut row = row.to_vec(component.layout());
                    component.narrow(&mut row)?;
                    put_chunk(out, |out| out.extend_from_slice(&row));
                }
                None if !is_wanted => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}
