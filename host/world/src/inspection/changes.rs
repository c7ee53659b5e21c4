//! The history of a watched entity.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Map, Value as Json, json};
use wardian_store::{Peek, Schema};

use super::abridged;
use crate::Runtime;
use crate::content::row_to_json;

const KEPT: usize = 200;

#[derive(Default)]
pub(super) struct History {
    /// Newest first.
    latest: VecDeque<Json>,
    /// By component and field. One that changes in every tick soon crowds the others out of `latest`.
    last: BTreeMap<(String, String), Json>,
    is_gone: bool,
}

impl History {
    pub fn note(&mut self, runtime: &Runtime, tick: u64, actor: &str, [before, after]: [&Option<Peek>; 2]) {
        let was_gone = std::mem::replace(&mut self.is_gone, after.is_none());
        let mut add = |what: &str, component: Option<&str>, field: Option<&str>, [from, to]: [&Json; 2]| {
            let change = json!({
                "tick": tick, "by": actor, "module": actor.split_once(':').map(|(module, _)| module),
                "what": what, "component": component, "field": field, "from": abridged(from), "to": abridged(to),
            });
            let added = to.as_object().filter(|_| what == "added").into_iter().flat_map(Map::keys);
            for field in field.into_iter().chain(added.map(String::as_str)) {
                let mut change = change.clone();
                change["field"] = field.into();
                self.last.insert((component.unwrap_or_default().into(), field.into()), change);
            }
            self.latest.truncate(KEPT - 1);
            self.latest.push_front(change);
        };
        let nothing = [&Json::Null; 2];
        let (before, after) = match (before, after) {
            (Some(before), Some(after)) => (before, after),
            (_, None) if was_gone => return,
            (_, None) => return add("despawned", None, None, nothing),
            (None, _) => return add("appeared", None, None, nothing),
        };
        if before.sector != after.sector {
            add("moved", None, None, [before, after].map(|it| it.sector.0.to_string().into()).each_ref());
        }
        let fields = |schema: &Schema, row: &[u8]| row_to_json(schema, row, &runtime.prefabs);
        for (schema, row) in runtime.shown(after) {
            match before.values.iter().find(|(other, _)| other.name == schema.name) {
                None => add("added", Some(&schema.name), None, [&Json::Null, &fields(schema, row)]),
                Some((_, old)) if old == row => {}
                Some((of_old, old)) => {
                    let (old, new) = (fields(of_old, old), fields(schema, row));
                    for (name, value) in new.as_object().into_iter().flat_map(Map::iter) {
                        if old[name] != *value {
                            add("changed", Some(&schema.name), Some(name), [&old[name], value]);
                        }
                    }
                }
            }
        }
        for (schema, row) in runtime.shown(before) {
            if after.values.iter().all(|(other, _)| other.name != schema.name) {
                add("removed", Some(&schema.name), None, [&fields(schema, row), &Json::Null]);
            }
        }
        for (what, has, lacks) in [("disabled", after, before), ("enabled", before, after)] {
            for schema in
                has.disabled.iter().filter(|it| lacks.disabled.iter().all(|other| other.name != it.name))
            {
                add(what, Some(&schema.name), None, nothing);
            }
        }
    }

    pub fn to_json(&self) -> Json {
        json!({ "changes": self.latest, "last": Vec::from_iter(self.last.values()) })
    }
}
