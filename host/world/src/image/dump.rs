//! An image as JSON.

use serde_json::{Map, Value as Json, json};
use wardian_store::{Entity, Row, Schema, Sector};

use super::{Image, Waiting};
use crate::built_in::{Origins, PART, UNDECLARED};
use crate::content::row_to_json_with;
use crate::queue::{Letter, Sender};

impl Image {
    fn row_to_json(&self, schema: &Schema, row: &[u8]) -> Json {
        row_to_json_with(schema, row, &|id| self.prefabs.names.get(&id).map(String::as_str).into())
    }

    /// The entities, in row order.
    pub fn entities(&self) -> impl Iterator<Item = Row<'_>> {
        self.store.rows().filter(|row| row.entity() != Entity::WORLD)
    }

    fn values_of(&self, row: Row) -> Vec<(&Schema, Vec<u8>)> {
        let shown = row.types().filter(|place| ![UNDECLARED, PART].contains(place));
        let mut values: Vec<_> =
            shown.filter_map(|place| Some((&*self.store.types[place], row.value(place)?))).collect();
        values.sort_by_key(|(schema, _)| &schema.name);
        values
    }

    /// The resources that differ from their defaults, by name.
    pub fn resources_to_json(&self) -> Map<String, Json> {
        let world = self.store.rows().take(1).filter(|row| row.entity() == Entity::WORLD);
        let set =
            world.flat_map(|row| self.values_of(row)).filter(|(schema, row)| schema.default_row() != row);
        set.map(|(schema, row)| (schema.name.clone(), self.row_to_json(schema, &row))).collect()
    }

    /// `{ "id": …, "components": … }`. One outside sector 0 also has `sector`, and one that has disabled
    /// components lists them in `disabled`.
    pub fn entity_to_json(&self, row: Row) -> Json {
        let values = self.values_of(row).into_iter();
        let mut components: Map<_, _> =
            values.map(|(schema, row)| (schema.name.clone(), self.row_to_json(schema, &row))).collect();
        let place = row.value(UNDECLARED).and_then(|row| Origins::read_undeclared(&row));
        let undeclared = place.and_then(|place| self.prefabs.undeclared.get(&place));
        components.extend(undeclared.into_iter().flat_map(|data| Map::clone(data)));
        let mut object = json!({ "id": row.entity().to_string(), "components": components });
        if row.sector() != Sector::default() {
            object["sector"] = row.sector().0.to_string().into();
        }
        let mut disabled: Vec<_> =
            row.disabled().map(|place| self.store.types[place].name.as_str()).collect();
        disabled.sort_unstable();
        if !disabled.is_empty() {
            object["disabled"] = disabled.into();
        }
        object
    }

    fn letter_to_json(&self, sender: Sender, Letter { target, event, row, .. }: &Letter) -> Json {
        let (schema, prefab) = (&self.events[*event], self.prefabs.names.get(target).cloned());
        json!({
            "event": schema.name,
            "target": prefab.or_else(|| (*target != wardian_abi::WORLD).then(|| target.to_string())),
            "sender": sender.and_then(|id| self.state.modules.get(id)).map(|member| &member.name),
            "fields": self.row_to_json(schema, row),
        })
    }

    /// The queued events, oldest first.
    pub fn events_to_json(&self) -> impl Iterator<Item = Json> {
        self.state.queue.iter().filter_map(|(lane, waiting)| match waiting {
            Waiting::Event(letter) => Some(self.letter_to_json(lane.0, letter)),
            _ => None,
        })
    }

    /// The timers, each with the seconds until it is due.
    pub fn timers_to_json(&self) -> impl Iterator<Item = Json> {
        self.state.timers.iter().map(|(id, sender, timer)| {
            let mut object = self.letter_to_json(*sender, &timer.letter);
            object["id"] = id.to_string().into();
            object["due_in"] = (timer.due - self.state.seconds()).max(0.0).into();
            object["period"] = timer.period.into();
            object
        })
    }
}
