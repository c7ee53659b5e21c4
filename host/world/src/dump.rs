//! The whole world at once, as a hash or as JSON.

use serde_json::{Map, Value as Json, json};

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

    /// Each entity as `{ "id": …, "components": … }`, in row order.
    pub fn dump(&self) -> Vec<Json> {
        let mut entities = Vec::new();
        self.store.snapshot().for_each_entity(|entity, rows| {
            let (mut components, mut undeclared) = (Map::new(), None);
            for (schema, row) in rows {
                if std::ptr::eq(*schema, &**self.origins.undeclared.schema()) {
                    undeclared = Origins::read_undeclared(row)
                        .and_then(|(prefab, index)| self.prefabs.get(prefab)?.entities.get(index));
                } else {
                    components.insert(schema.name.clone(), row_to_json(schema, row, &self.prefabs));
                }
            }
            components.extend(undeclared.into_iter().flat_map(|entity| (*entity.undeclared).clone()));
            entities.push(json!({ "id": entity.to_string(), "components": components }));
        });
        entities
    }
}
