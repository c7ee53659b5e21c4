//! The whole world at once, as a hash or as JSON.

use serde_json::{Map, Value as Json, json};
use wardian_store::{Sector, Standing};

use crate::Runtime;
use crate::built_in::Origins;
use crate::content::row_to_json;

impl Runtime {
    /// A hash of all that decides the future: entities, waiting events, streams and the clock.
    pub fn hash(&self) -> u128 {
        let (mut hasher, waiting) = self.store.hash(|| self.queue.lock().iter().cloned().collect::<Vec<_>>());
        for event in waiting {
            hasher.number(event.target);
            hasher.row(&self.types.events[event.event], &event.row);
        }
        let clock = self.clock();
        hasher.number(clock.tick);
        hasher.number((clock.elapsed + f64::from(clock.dt)).to_bits());
        hasher.finish()
    }

    /// The resources that differ from their defaults, by name.
    pub fn dump_resources(&self) -> Map<String, Json> {
        let mut resources = Map::new();
        self.store.snapshot().for_each_resource(|schema, row| {
            resources.insert(schema.name.clone(), row_to_json(schema, row, &self.prefabs));
        });
        resources
    }

    /// Each entity as `{ "id": …, "components": … }`, in row order. One outside sector 0 also has
    /// `sector`, and one that has disabled components lists them in `disabled`.
    pub fn dump(&self) -> Vec<Json> {
        let mut entities = Vec::new();
        self.store.snapshot().for_each_entity(|Standing { entity, sector, disabled }, rows| {
            let (mut components, mut undeclared) = (Map::new(), None);
            for (schema, row) in rows {
                if std::ptr::eq(*schema, &**self.origins.undeclared.schema()) {
                    undeclared =
                        Origins::read_undeclared(row).and_then(|place| self.prefabs.undeclared(place));
                } else {
                    components.insert(schema.name.clone(), row_to_json(schema, row, &self.prefabs));
                }
            }
            components.extend(undeclared.into_iter().flat_map(Map::clone));
            let object = entities.push_mut(json!({ "id": entity.to_string(), "components": components }));
            if sector != Sector::default() {
                object["sector"] = sector.0.to_string().into();
            }
            if !disabled.is_empty() {
                object["disabled"] = disabled.iter().map(|schema| schema.name.as_str()).collect();
            }
        });
        entities
    }
}
