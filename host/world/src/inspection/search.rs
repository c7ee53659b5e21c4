//! Finding entities, and describing one.

use std::sync::Arc;

use serde_json::{Map, Value as Json, json};
use wardian_abi::{SchemaKind, WORLD, split_mix};
use wardian_store::{Entity, Image, Peek, Row, Schema, Sector, Value};

use super::Refusal;
use crate::Runtime;
use crate::built_in::{NAME, PART, PERSISTENCE_INFO, UNDECLARED};
use crate::content::{quoted, row_to_json};

/// More cannot be told apart on a screen.
const MAX_POINTS: usize = 5000;

/// What an entity has to be. Whatever is not given does not matter.
#[derive(Default)]
pub struct Search {
    /// A part of its name in any letter case, or its id.
    pub name: Option<String>,
    /// One that it has.
    pub component: Option<String>,
    /// That which it came from.
    pub prefab: Option<String>,
    /// Where it is.
    pub sector: Option<Sector>,
}

/// A search with its names looked up, and the world that it is for.
struct Sieve {
    image: Image,
    name: Option<(String, Option<Entity>)>,
    components: Vec<usize>,
    prefab: Option<u64>,
    sector: Option<Sector>,
}

impl Sieve {
    fn name_of(&self, row: Row) -> Option<String> {
        if let Value::String(name) = self.image.types[NAME].decode_row(&row.value(NAME)?).ok()?.pop()? {
            Some(name)
        } else {
            None
        }
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let has_name = |row: Row, (part, id): &(String, _)| {
            *id == Some(row.entity())
                || self.name_of(row).is_some_and(|name| name.to_lowercase().contains(part))
        };
        self.image.rows().filter(move |row| {
            row.entity() != Entity::WORLD
                && self.sector.is_none_or(|sector| row.sector() == sector)
                && self.components.iter().all(|place| row.has(*place))
                && self.prefab.is_none_or(|prefab| prefab_of(*row) == Some(prefab))
                && self.name.as_ref().is_none_or(|wanted| has_name(*row, wanted))
        })
    }
}

fn prefab_of(row: Row) -> Option<u64> {
    Some(u64::from_le_bytes(*row.value(PERSISTENCE_INFO)?.first_chunk()?))
}

impl Runtime {
    /// The last of the sieve's components is `also`.
    fn sieve(&self, search: &Search, also: Option<&str>) -> Result<Sieve, Refusal> {
        let types = self.types.stored();
        let place = |name| {
            let binding = self.component_named(name)?.binding();
            Ok(types.iter().position(|it| it.is_same(binding)).expect("a loaded component is stored"))
        };
        let prefab = search.prefab.as_ref().map(|name| self.prefabs.find(name, None).map(|prefab| prefab.id));
        Ok(Sieve {
            name: search
                .name
                .as_ref()
                .map(|name| (name.to_lowercase(), name.trim().parse().ok().map(Entity))),
            components: search
                .component
                .as_deref()
                .into_iter()
                .chain(also)
                .map(place)
                .collect::<Result<_, Refusal>>()?,
            prefab: prefab.transpose().map_err(Refusal::Absent)?,
            sector: search.sector,
            image: self.store.image(&types, &[], || ()).0,
        })
    }

    fn prefab_name(&self, id: Option<u64>) -> Option<&str> {
        Some(&self.prefabs.get(id?)?.name)
    }

    /// How many entities fit, and `limit` of them from `offset` on, in row order.
    pub fn search(&self, search: &Search, offset: usize, limit: usize) -> Result<Json, Refusal> {
        let (sieve, mut found, mut total) = (self.sieve(search, None)?, Vec::new(), 0);
        for row in sieve.rows() {
            if total >= offset && found.len() < limit {
                let shown =
                    row.types().filter(|place| ![NAME, PERSISTENCE_INFO, UNDECLARED, PART].contains(place));
                let name = sieve.name_of(row).map(|name| crate::journal::tame(&name));
                found.push(json!({
                    "id": row.entity().to_string(), "name": name, "prefab": self.prefab_name(prefab_of(row)),
                    "sector": row.sector().0.to_string(),
                    "components": Json::from_iter(shown.map(|place| &*sieve.image.types[place].name)),
                }));
            }
            total += 1;
        }
        Ok(json!({ "total": total, "entities": found }))
    }

    /// Where the entities that fit are, by two numbers in a component. Of many it gives a sample, which
    /// their ids choose, so that it holds still.
    pub fn map(&self, search: &Search, component: &str, axes: [&str; 2]) -> Result<Json, Refusal> {
        let sieve = self.sieve(search, Some(component))?;
        let place = sieve.components[sieve.components.len() - 1];
        let (schema, total) = (&sieve.image.types[place], sieve.rows().count());
        let pointers = axes.map(|axis| format!("/{}", axis.replace('.', "/")));
        let default = row_to_json(schema, schema.default_row(), &self.prefabs);
        for (axis, pointer) in axes.iter().zip(&pointers) {
            if !default.pointer(pointer).is_some_and(Json::is_number) {
                return Err(Refusal::Absent(format!("`{}` has no number at {}", schema.name, quoted(axis))));
            }
        }
        let is_drawn = |row: &Row| split_mix(row.entity().0, 0) % (total as u64) < MAX_POINTS as u64;
        let points = sieve.rows().filter(is_drawn).filter_map(|row| {
            let fields = row_to_json(schema, &row.value(place)?, &self.prefabs);
            let [x, y] = pointers.each_ref().map(|pointer| fields.pointer(pointer)?.as_f64());
            Some(json!([row.entity().to_string(), x?, y?, self.prefab_name(prefab_of(row))]))
        });
        Ok(json!({ "total": total, "points": Json::from_iter(points) }))
    }

    /// The values of an entity, without those that are the host's secret.
    pub(super) fn shown<'a>(&self, peek: &'a Peek) -> impl Iterator<Item = &'a (Arc<Schema>, Vec<u8>)> {
        let hidden = [UNDECLARED, PART].map(|place| &self.types.components[place].schema().name);
        peek.values.iter().filter(move |(schema, _)| !hidden.contains(&&schema.name))
    }

    /// An entity with its history, if that is kept, or the world with its resources.
    pub fn describe(&self, target: &str) -> Result<Json, Refusal> {
        let (entity, mut store) = (self.writable(self.target_named(target)?)?, self.store.begin());
        let mut peek = store.peek(entity);
        if entity.0 == WORLD {
            let values = &mut peek.insert(Peek::default()).values;
            for schema in self.types.schemas().filter(|schema| schema.kind == SchemaKind::Resource) {
                let (resource, mut row) = (self.component_named(&schema.name)?, Vec::new());
                self.get(&mut store, WORLD, resource, &mut row)?;
                values.push((resource.binding().schema().clone(), row));
            }
        }
        let history = self.probe.findings.lock().watched.get(&entity).map(|history| history.to_json());
        if peek.is_none() && history.is_none() {
            return Err(Refusal::no_entity(entity));
        }
        let (exists, mut peek) = (peek.is_some(), peek.unwrap_or_default());
        peek.values.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        let values = self
            .shown(&peek)
            .map(|(schema, row)| (schema.name.clone(), row_to_json(schema, row, &self.prefabs)));
        Ok(json!({
            "id": if entity.0 == WORLD { "world".into() } else { entity.to_string() },
            "exists": exists,
            "sector": peek.sector.0.to_string(),
            "components": Map::from_iter(values),
            "disabled": Json::from_iter(peek.disabled.iter().map(|schema| &*schema.name)),
            "history": history,
        }))
    }
}
