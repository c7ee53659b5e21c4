//! Acting on an entity without knowing its types.

use rustc_hash::FxHashMap;

use crate::entity::ComponentId;
use crate::reads::Read;
use crate::stored::Stored;
use crate::table::Role;
use crate::workspace::BYTES_PER_STEP;
use crate::{Binding, Entity, Error, IdStream, Schema, Sector, Transaction};

/// All that a copy of one entity needs.
struct Original {
    sector: Sector,
    rows: Vec<(Binding, Vec<u8>)>,
    /// Its hidden tags.
    disabled: Vec<ComponentId>,
}

impl Transaction {
    /// The components that an entity has, as their owners see them, ordered by name.
    pub fn components_of(&mut self, entity: Entity) -> Result<Vec<Binding>, Error> {
        let (mut components, _) = self.listing(entity)?.unwrap_or_default();
        components.sort_by(|a, b| a.schema().name.cmp(&b.schema().name));
        Ok(components)
    }

    /// A living entity's components, and the tags of those that it has disabled.
    fn listing(&mut self, entity: Entity) -> Result<Option<Listing>, Error> {
        self.make_room(0)?;
        self.parts().1.writes.sort_by_cell();
        let store = self.snapshot.shared.ids.store;
        Ok(self.look(|sight, reads| {
            let slot = sight.locate(reads, entity, ComponentId::IDS)?;
            if slot.page().unborn().is_none() {
                reads.note(Read::Listing(slot));
            }
            let (mut components, mut disabled) = Listing::default();
            for id in sight.components_in(slot) {
                match &sight.state.table(id).role {
                    Role::Data { number, view, .. } => {
                        components.push(Binding { store, id, number: *number, view: view.clone() });
                    }
                    Role::Disabled(_) => disabled.push(id),
                    _ => {}
                }
            }
            Some((components, disabled))
        }))
    }

    /// Whether two entities both lack a component, or have the same bits in all its fields, seen or not.
    pub fn have_equal(&mut self, a: Entity, b: Entity, component: &Binding) -> Result<bool, Error> {
        self.admit(component)?;
        let (are_equal, size) = self.look(|sight, reads| {
            match [a, b].map(|entity| sight.row(sight.locate(reads, entity, component.id)?, component.id)) {
                [Some(a), Some(b)] => (a.equals(b, component.layout()), a.size(component.layout())),
                [a, b] => (a.is_none() && b.is_none(), 0),
            }
        });
        self.parts().1.spend(size / BYTES_PER_STEP);
        Ok(are_equal)
    }

    /// The entity, then all that it owns at any depth: what [`Transaction::clone_entity`] would copy.
    pub fn family_of(&mut self, entity: Entity) -> Result<Vec<Entity>, Error> {
        Ok(self.originals(entity)?.into_iter().map(|(member, _)| member).collect())
    }

    /// Copies an entity and all that it owns, with their enabled bits, into the same sectors. References
    /// among them lead to the copies. Returns the entity's copy, which has no owner.
    pub fn clone_entity(&mut self, entity: Entity, stream: IdStream) -> Result<Entity, Error> {
        let originals = self.originals(entity)?;
        self.atomically(|tx| {
            let first = tx.reserve(stream, originals.len() as u32)?;
            let copies =
                originals.iter().enumerate().map(|(index, (member, _))| (member.0, first.offset(index).0));
            let copies: FxHashMap<_, _> = copies.collect();
            for (index, (_, mut original)) in originals.into_iter().enumerate() {
                for (binding, row) in &mut original.rows {
                    *row = redirect(binding.schema(), row, &copies)?;
                }
                let rows: Vec<_> = original.rows.iter().map(|(binding, row)| (binding, &row[..])).collect();
                let copy = first.offset(index);
                tx.spawn_in(original.sector, copy, 1, &rows)?;
                let slot = tx.slot_of(copy)?;
                original.disabled.into_iter().try_for_each(|tag| tx.write(copy, slot, tag, Some(&[])))?;
            }
            Ok(first)
        })
    }

    fn originals(&mut self, root: Entity) -> Result<Vec<(Entity, Original)>, Error> {
        self.slot_of(root)?;
        let (mut originals, mut size) = (Vec::new(), 0);
        // Until the commit, nothing has ruled out a cycle.
        let (mut waiting, mut met) = (vec![root], rustc_hash::FxHashSet::from_iter([root]));
        while let Some(entity) = waiting.pop() {
            let Some(((components, disabled), sector)) = self.listing(entity)?.zip(self.sector_of(entity)?)
            else {
                continue;
            };
            let mut rows = Vec::new();
            for binding in components {
                size += self.with_value(entity, &binding, |_, row| row.size(binding.layout()))?;
                size += size_of::<Original>();
                self.make_room(size)?;
                let row = self.with_value(entity, &binding, |_, row| row.to_vec(binding.layout()))?;
                self.parts().1.spend(1 + row.len() / 8);
                let found = |owned| waiting.extend(met.insert(owned).then_some(owned));
                binding.schema().for_each_owned(Stored::Row(&row), found);
                rows.push((binding, row));
            }
            originals.push((entity, Original { sector, rows, disabled }));
        }
        Ok(originals)
    }
}

type Listing = (Vec<Binding>, Vec<ComponentId>);

fn redirect(schema: &Schema, row: &[u8], copies: &FxHashMap<u64, u64>) -> Result<Vec<u8>, Error> {
    let mut values = schema.decode_row(row)?;
    for (field, value) in schema.fields.iter().zip(&mut values) {
        schema.for_each_id(&field.ty, value, &mut |id, _| *id = *copies.get(id).unwrap_or(id));
    }
    Ok(schema.encode_row(&values)?)
}
