//! The whole world at once, as a hash or as JSON.

use serde_json::{Map, Value as Json, json};
use wardian_abi::Change;
use wardian_store::{Hasher, Sector, Standing};

use crate::Runtime;
use crate::built_in::Origins;
use crate::content::row_to_json;
use crate::queue::{Letter, Parcel};
use crate::timers::Timer;

impl Runtime {
    /// A hash of all that decides the future: entities, waiting events, timers, switches, streams and the clock.
    pub fn hash(&self) -> u128 {
        let (mut hasher, (waiting, timers, switches)) = self.store.hash(|| {
            let post = self.post.lock();
            (post.queue.all(), post.timers.by_id.clone(), post.switches.clone())
        });
        waiting.iter().for_each(|parcel| self.hash_parcel(&mut hasher, parcel));
        for (id, (_, Timer { due, period, letter })) in timers {
            [id, due.to_bits(), period.unwrap_or(-1.0).to_bits()].into_iter().for_each(|n| hasher.number(n));
            self.hash_parcel(&mut hasher, &Parcel::Event(letter));
        }
        for system in &self.schedule.lock().declared {
            let (is_on, owed) =
                (switches.get(system.name()).map_or(system.is_on(), |on| *on), system.record.lock().owed);
            if !is_on || owed > 0.0 {
                [system.function.key, is_on.into(), owed.to_bits()]
                    .into_iter()
                    .for_each(|n| hasher.number(n));
            }
        }
        let clock = self.clock();
        hasher.number(clock.tick);
        hasher.number((clock.elapsed + f64::from(clock.dt)).to_bits());
        hasher.finish()
    }

    fn hash_parcel(&self, hasher: &mut Hasher, parcel: &Parcel) {
        match parcel {
            Parcel::Event(Letter { target, event, row, only_for, .. }) => {
                [*target].into_iter().chain(*only_for).for_each(|number| hasher.number(number));
                hasher.row(&self.types.events[*event], row);
            }
            Parcel::Timer(id) => hasher.number(*id),
            Parcel::Diff { listener, .. } => {
                let (batches, _) = self.listeners[*listener].unpack(parcel);
                batches.iter().for_each(|batch| self.hash_parcel(hasher, batch));
            }
            Parcel::Changes { listener, bytes, .. } => {
                let (listener, mut bytes) = (&self.listeners[*listener], &bytes[..]);
                while let Some(Change { entity, kind, rows, with_sector }) = Change::take(&mut bytes) {
                    [listener.function.key, entity, kind as u64, with_sector.into()]
                        .into_iter()
                        .for_each(|n| hasher.number(n));
                    rows.iter()
                        .flatten()
                        .for_each(|row| hasher.row(listener.component.binding().view().seen(), row));
                }
            }
        }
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
                if std::ptr::eq(*schema, &**self.types.origins.undeclared.schema()) {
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
