//! Looking at an entity in a transaction, without the look counting as a read.

use std::sync::Arc;

use crate::entity::ComponentId;
use crate::sight::Sight;
use crate::table::Role;
use crate::{Entity, Schema, Sector, Transaction};

/// All that there is to one entity.
#[derive(Clone, Default)]
pub struct Peek {
    /// Where it is.
    pub sector: Sector,
    /// Its components.
    pub values: Vec<(Arc<Schema>, Vec<u8>)>,
    /// Those that it has disabled, present or not.
    pub disabled: Vec<Arc<Schema>>,
}

impl PartialEq for Peek {
    fn eq(&self, other: &Self) -> bool {
        fn parts(peek: &Peek) -> impl Iterator<Item = (&str, Option<&[u8]>)> {
            let values = peek.values.iter().map(|(schema, row)| (&*schema.name, Some(&**row)));
            values.chain(peek.disabled.iter().map(|schema| (&*schema.name, None)))
        }
        self.sector == other.sector && parts(self).eq(parts(other))
    }
}

impl Transaction {
    /// A living entity. The commit does not check this, and no limit counts it, so it must decide nothing.
    pub fn peek(&mut self, entity: Entity) -> Option<Peek> {
        self.look(|sight: Sight, _| {
            let slot = sight.last_slot(entity).filter(|_| sight.spares(entity))?;
            let mut peek = Peek { sector: sight.sector_of(slot), ..Peek::default() };
            // Listing only what is there would take an index of the writes, and making one can change what a run costs.
            for (id, table) in (0..).map(ComponentId).zip(&sight.state.tables) {
                match (&table.role, sight.row(slot, id)) {
                    (Role::Data { .. }, Some(row)) => {
                        peek.values.push((table.schema.clone(), row.to_vec(&table.schema.layout)));
                    }
                    (Role::Disabled(of), Some(_)) => {
                        peek.disabled.push(sight.state.table(*of).schema.clone())
                    }
                    _ => {}
                }
            }
            Some(peek)
        })
    }
}
