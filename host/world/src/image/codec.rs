//! All of an image but its pages and unloaded sectors, as bytes. Whatever is read is checked first.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wardian_abi::{self as abi, Change, SchemaKind};
use wardian_store::{self as store, Books, Room, Schema};

use super::baselines::{Baseline, Baselines};
use super::{Declared, Image, State, Waiting};
use crate::built_in::{BUILT_IN, PERSISTENCE_INFO, UNDECLARED};
use crate::content::{is_valid_module_name, printable};
use crate::declaration_of;
use crate::queue::{Lane, Letter, Sender, Traffic};
use crate::timers::{Timer, is_time};
use crate::types::{Types, are_equal};

/// What seldom changes.
#[derive(Serialize, Deserialize)]
struct Catalog {
    components: Vec<Declared>,
    ranks: Vec<u32>,
    events: Vec<Declared>,
    streams: Vec<(u32, u32, u64)>,
    prefab_names: Vec<(u64, String)>,
    prefab_entities: Vec<PrefabEntity>,
    /// Each as JSON.
    undeclared: Vec<((u64, u64), String)>,
}

#[derive(Serialize, Deserialize)]
struct PrefabEntity {
    prefab: u64,
    part: u64,
    rows: Vec<(usize, Vec<u8>)>,
    undeclared: u64,
}

/// A value as postcard.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("a vector has room")
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Image {
    /// Its catalog and its state. With `is_saved`, prefabs are given as [`Image::saved`] leaves their instances.
    pub fn encode(&self, is_saved: bool) -> [Vec<u8>; 2] {
        let is_whole = self.is_whole();
        let declare = |schema: &Arc<Schema>| Declared::new(declaration_of(schema), is_whole);
        let [used, mut keys] = [PERSISTENCE_INFO, UNDECLARED].map(|ty| {
            let mut found = BTreeSet::new();
            self.store.for_each_first_field(ty, |number| _ = found.insert(number));
            found
        });
        let (mut components, prefabs) = (self.store.types.clone(), &*self.prefabs);
        let mut places: HashMap<_, _> =
            components.iter().zip(0..).map(|(it, at)| (it.name.to_lowercase(), at)).collect();
        let mut prefab_entities = Vec::new();
        for ((prefab, part), baseline) in
            used.iter().flat_map(|id| prefabs.entities.range((*id, 0)..=(*id, u64::MAX)))
        {
            let mut rows = Vec::new();
            for (schema, row) in
                baseline.rows.iter().filter(|(schema, _)| !(is_saved && schema.is_transient()))
            {
                // A sector's instances may all have lost a component, which must not seem new to their prefab.
                let place = *places.entry(schema.name.to_lowercase()).or_insert_with(|| {
                    components.push(schema.clone());
                    components.len() - 1
                });
                if are_equal(schema, &components[place]) {
                    let (_, row) = rows.push_mut((place, row.to_vec()));
                    is_saved.then(|| schema.reset_transient_fields(row));
                }
            }
            keys.insert(baseline.undeclared);
            prefab_entities.push(PrefabEntity {
                prefab: *prefab,
                part: *part,
                rows,
                undeclared: baseline.undeclared,
            });
        }
        let named = prefabs.names.iter().filter(|(id, _)| is_whole || used.contains(id));
        let undeclared = keys.iter().flat_map(|key| prefabs.undeclared.range((*key, 0)..=(*key, u64::MAX)));
        let catalog = Catalog {
            components: components.iter().map(declare).collect(),
            ranks: self.ranks.clone(),
            events: self.events.iter().map(declare).collect(),
            streams: self.streams.clone(),
            prefab_names: named.map(|(id, name)| (*id, name.clone())).collect(),
            prefab_entities,
            undeclared: undeclared
                .map(|(place, data)| (*place, serde_json::json!(**data).to_string()))
                .collect(),
        };
        let seen: Vec<_> = self.seen.iter().map(declare).collect();
        [encode(&catalog), encode(&(&self.state, seen, &self.store.books))]
    }

    /// An image with no page yet. [`Image::check`] must follow the last.
    pub fn decode([catalog, state]: [&[u8]; 2], room: &mut Room) -> Result<Self, String> {
        let catalog: Catalog =
            postcard::from_bytes(catalog).map_err(|why| format!("its types cannot be read: {why}"))?;
        let (state, seen, books): (State, Vec<Declared>, Books) =
            postcard::from_bytes(state).map_err(|why| format!("its state cannot be read: {why}"))?;
        let mut schemas = |all: Vec<Declared>| {
            all.into_iter().map(|it| it.into_schema(room)).collect::<Result<Vec<_>, _>>()
        };
        let (types, events, seen) = (schemas(catalog.components)?, schemas(catalog.events)?, schemas(seen)?);
        check_types(&types, &events)?;

        let names = catalog.prefab_names.into_iter().map(|(id, name)| (id, printable(&name))).collect();
        let mut prefabs = Baselines { names, ..Baselines::default() };
        for PrefabEntity { prefab, part, rows, undeclared } in catalog.prefab_entities {
            let checked = |(place, row): (usize, Vec<u8>)| {
                let schema = types.get(place).ok_or("a prefab has a type that is not listed")?;
                schema
                    .validate_row(&row)
                    .map(|()| (schema.clone(), row.into()))
                    .map_err(|why| why.to_string())
            };
            let rows = rows.into_iter().map(checked).collect::<Result<_, _>>()?;
            prefabs.entities.insert((prefab, part), Baseline { rows, undeclared });
        }
        for (place, text) in catalog.undeclared {
            let data = serde_json::from_str(&text)
                .map_err(|why| format!("its untyped data cannot be read: {why}"))?;
            prefabs.undeclared.insert(place, Arc::new(data));
        }
        let store = store::Image { types, pages: Vec::new(), books };
        let Catalog { ranks, streams, .. } = catalog;
        let image = Self {
            store,
            events,
            prefabs: prefabs.into(),
            state,
            unloaded: Vec::new(),
            seen,
            ranks,
            streams,
        };
        image.check_state().map(|()| image)
    }

    /// Checks what no single page can show.
    pub fn check(&self, room: &mut Room) -> Result<(), String> {
        self.store.check(self.state.modules.len() + 1, room).map_err(|why| why.to_string())
    }

    /// Whether it is of a world, and not of one part of a [split](Image::split).
    pub fn is_whole(&self) -> bool {
        !self.ranks.is_empty()
    }

    fn check_state(&self) -> Result<(), String> {
        let State { tick, dt, elapsed, modules, systems, listeners, queue, timers, .. } = &self.state;
        let times = [f64::from(*dt), *elapsed].into_iter().chain(systems.iter().map(|system| system.owed));
        require(*tick < 1 << 62 && times.into_iter().all(is_time), "its clock is out of range")?;
        let mut names = HashSet::new();
        let is_sound = |it: &super::Member| {
            is_valid_module_name(&it.name)
                && it.release.version == printable(&it.release.version)
                && it.strikes.iter().all(|at| at <= tick)
        };
        require(
            modules.iter().all(|it| is_sound(it) && names.insert(&it.name)),
            "a module's record is unsound",
        )?;
        require(
            self.streams.iter().all(|(stream, account, _)| *stream > 0 && *account as usize <= modules.len()),
            "a stream of ids is no module's",
        )?;
        require(listeners.len() == self.seen.len(), "a listener has no type")?;
        require(timers.is_sorted_by(|a, b| a.0 < b.0), "its timers are out of order")?;
        let is_known =
            |sender: Sender| require(sender.is_none_or(|id| id < modules.len()), "a sender is not listed");
        for (_, sender, timer) in timers {
            is_known(*sender).and(timer.check())?;
            timer.letter.check(&self.events)?;
        }
        for (Lane(sender, traffic), waiting) in queue {
            is_known(*sender).and(require(*traffic != Traffic::Heard, "an event waits in no line"))?;
            match waiting {
                Waiting::Event(letter) => letter.check(&self.events)?,
                Waiting::Timer(_) => {}
                Waiting::Changes { listener, batches, uncut, .. } => {
                    let schema = self.seen.get(*listener).ok_or("some changes are for no listener")?;
                    require(
                        uncut.is_none_or(|(fuel, size)| (fuel | size as u64) < 1 << 40),
                        "some changes are too costly",
                    )?;
                    batches.iter().try_for_each(|(count, bytes)| check_changes(schema, *count, bytes))?;
                }
            }
        }
        Ok(())
    }
}

fn check_types(components: &[Arc<Schema>], events: &[Arc<Schema>]) -> Result<(), String> {
    let built_in = Types::new(&store::Store::new(0)).components;
    let is_same = |(place, ours): (usize, &store::Binding)| {
        components.get(place).is_some_and(|it| are_equal(it, ours.schema()))
    };
    require(built_in.iter().enumerate().all(is_same), "its built-in types are not this host's")?;
    let mut names = HashSet::new();
    let all =
        components.iter().skip(BUILT_IN).map(|it| (it, false)).chain(events.iter().map(|it| (it, true)));
    for (schema, is_event) in all {
        let is_sound =
            (schema.kind == SchemaKind::Event) == is_event && schema.module() != abi::BUILT_IN_MODULE;
        if !(is_sound && names.insert((schema.name.to_lowercase(), is_event))) {
            return Err(format!("`{}` is listed twice, or among the wrong types", schema.name));
        }
    }
    Ok(())
}

fn check_changes(schema: &Schema, count: usize, mut bytes: &[u8]) -> Result<(), String> {
    require(count <= 1 << 16, "a batch of changes is too long")?;
    while !bytes.is_empty() {
        let change = Change::take(&mut bytes).ok_or("a batch of changes is cut short")?;
        change
            .rows
            .iter()
            .flatten()
            .try_for_each(|row| schema.validate_row(row))
            .map_err(|why| why.to_string())?;
    }
    Ok(())
}

impl Letter {
    pub(crate) fn check(&self, events: &[Arc<Schema>]) -> Result<(), String> {
        let schema = events.get(self.event).ok_or("an event has a type that is not listed")?;
        schema.validate_row(&self.row).map_err(|why| why.to_string())
    }
}

impl Timer {
    pub(crate) fn check(&self) -> Result<(), String> {
        let mut times = self.period.into_iter().chain([self.due]);
        require(times.all(is_time), "a timer's time is out of range")
    }
}
