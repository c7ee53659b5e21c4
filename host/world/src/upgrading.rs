//! Bringing copies of all stored and waiting values to the schemas of the next runtime.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use wardian_store::{Account, Converted, Holdings, Rewrite, Schema};

use crate::content::Problem;
use crate::journal::tame;
use crate::migration::{Means, Route, version};
use crate::module::Module;
use crate::queue::Parcel;
use crate::{Plan, Runtime, cost};

/// A module's upgrades may take so many times its `time`.
const TIMES: u32 = 20;
/// The events that are upgraded at once.
const BATCH: usize = 16;

/// The values under their new schemas.
#[derive(Default)]
pub(crate) struct Upgraded {
    pub components: Vec<Converted>,
    /// By event, the new rows of those that wait: first in the queue, and then in timers.
    pub letters: HashMap<usize, VecDeque<Vec<u8>>>,
}

pub(crate) struct Upgrading<'a> {
    new: &'a Runtime,
    plan: &'a mut Plan,
    /// By module.
    means: HashMap<Option<usize>, Means>,
    /// What all together may still add to the store, and to the queue.
    room: [usize; 2],
    /// Whether ticks wait for it. If not, its fuel grows with its values without end, and no clock stops it.
    is_live: bool,
}

/// Adds what it does to the plan.
pub(crate) fn upgrade(old: &Runtime, new: &Runtime, plan: &mut Plan) -> Result<Upgraded, Vec<Problem>> {
    let mut work = Upgrading { is_live: true, ..Upgrading::of_stored(new, plan) };
    let (snapshot, mut upgraded, mut problems) = (old.store.snapshot(), Upgraded::default(), Vec::new());
    for (stored, loaded) in old.types.components.iter().zip(&new.types.components) {
        if !stored.is_same(loaded) {
            let converted =
                work.values([stored.schema(), loaded.schema()], snapshot.count(stored), |bill, rewrite| {
                    Ok(upgraded
                        .components
                        .push_mut(snapshot.convert([stored, loaded], bill, rewrite)?)
                        .growth)
                });
            problems.extend(converted.err());
        } else if old.types.handle_of(stored.index()).is_some()
            && new.types.handle_of(stored.index()).is_none()
        {
            let (name, count) = (&stored.schema().name, snapshot.count(stored));
            let kept = format!("`{name}` is no longer declared, and keeps its {}", counted(count));
            work.plan.changes.extend((count > 0).then_some(kept));
        }
    }
    for (event, (stored, loaded)) in old.types.events.iter().zip(&new.types.events).enumerate() {
        if !Arc::ptr_eq(stored, loaded) {
            let post = old.post.lock();
            let queued = post.queue.parcels().filter_map(Parcel::letter);
            let letters = queued.chain(post.timers.by_id.values().map(|(_, timer)| &timer.letter));
            let mut rows: Vec<_> =
                letters.filter(|letter| letter.event == event).map(|it| it.row.to_vec()).collect();
            drop(post);
            problems.extend(work.events([stored, loaded], &mut rows).err());
            upgraded.letters.insert(event, rows.into());
        }
    }
    if problems.is_empty() {
        Ok(upgraded)
    } else {
        Err(problems.into_iter().map(|problem| *problem).collect())
    }
}

impl<'a> Upgrading<'a> {
    /// For values that come out of storage.
    pub fn of_stored(new: &'a Runtime, plan: &'a mut Plan) -> Self {
        let held: usize = new.store.holdings(|all| all.iter().skip(1).map(|held| held.bytes).sum());
        let room = [new.totals.store_bytes.saturating_sub(held), new.totals.queued_bytes / 2];
        Self { new, plan, means: HashMap::new(), room, is_live: false }
    }

    /// None unless the type is loaded.
    fn owner(&self, schema: &Schema) -> Option<&'a Module> {
        let rank = self
            .new
            .working_modules
            .get(schema.module())
            .filter(|_| self.new.find_type(&schema.name).is_some());
        Some(&self.new.modules[*rank?])
    }

    fn find_route(&self, [stored, loaded]: [&Arc<Schema>; 2]) -> Result<Route<'a>, String> {
        match self.owner(loaded) {
            None if version(stored) != version(loaded) => {
                Err("the world has values of another version of it, and its module is not loaded".into())
            }
            _ => self.new.migrations.route(stored, loaded),
        }
    }

    /// Notes what becomes of a type that has so many values. With none, anything goes.
    fn route(
        &mut self,
        stored: &Arc<Schema>,
        loaded: &Arc<Schema>,
        count: usize,
    ) -> Result<Option<Route<'a>>, String> {
        let (name, values) = (&loaded.name, counted(count));
        let route = match self.find_route([stored, loaded]) {
            Err(why) if count == 0 => {
                self.plan
                    .changes
                    .push(tame(&format!("`{name}` can be replaced only while it has no values: {why}")));
                return Ok(None);
            }
            route => route?,
        };
        let tally = if count == 0 { String::new() } else { format!(" ({values})") };
        let (mut changes, dropped) = (Vec::from_iter(route.changes()), route.dropped());
        let unsaved = loaded.newly_transient(stored).into_iter();
        match count {
            0 => {
                changes.extend(dropped.map(|field| format!("drops `{field}`, which loses any values of it")));
                changes.extend(unsaved.map(|what| format!("no longer saves `{what}`")));
            }
            _ => {
                let dropped: Vec<_> = dropped.collect();
                changes.extend(dropped.iter().map(|field| format!("drops `{field}`")));
                self.plan
                    .losses
                    .extend(dropped.iter().map(|field| format!("`{name}` loses the values of `{field}`")));
                self.plan.losses.extend(
                    unsaved.map(|what| tame(&format!("saves no longer keep the values of `{what}`"))),
                );
            }
        }
        self.plan
            .changes
            .extend((!changes.is_empty()).then(|| tame(&format!("`{name}` {}{tally}", changes.join(", ")))));
        Ok(Some(route).filter(|route| !route.is_identity()))
    }

    /// Those of a module, which so many more values add to as the rows of a system do.
    fn means(&mut self, module: Option<&Module>, count: usize) -> &mut Means {
        let limits = module.map_or(&self.new.limits, |module| &module.limits);
        let means = self.means.entry(module.map(Module::id)).or_insert_with(|| {
            let held = |all: &[Holdings]| {
                module.and_then(|it| all.get(it.account().0 as usize)).map_or(0, |it| it.bytes)
            };
            match module.is_some_and(|module| module.is_trusted) {
                true => Means { fuel: u64::MAX, unearned: 0, deadline: None, room: [usize::MAX; 2] },
                false => Means {
                    fuel: limits.fuel,
                    unearned: if self.is_live { limits.fuel_per_tick } else { u64::MAX }
                        .saturating_sub(limits.fuel),
                    deadline: Instant::now()
                        .checked_add(limits.time.saturating_mul(TIMES))
                        .filter(|_| self.is_live),
                    room: [
                        limits.store_bytes.saturating_sub(self.new.store.holdings(held)),
                        limits.queued_bytes,
                    ],
                },
            }
        });
        let earned = (count as u64)
            .saturating_mul(limits.fuel_per_row.saturating_add(cost::CONVERSION))
            .min(means.unearned);
        (means.fuel, means.unearned) = (means.fuel + earned, means.unearned - earned);
        means.room = [0, 1].map(|kind| means.room[kind].min(self.room[kind]));
        means
    }

    /// Has `convert` rewrite so many values of a component, within the room that it is given. It returns their growth.
    pub fn values(
        &mut self,
        [stored, loaded]: [&Arc<Schema>; 2],
        count: usize,
        convert: impl FnOnce((Account, usize), Option<Rewrite>) -> Result<usize, String>,
    ) -> Result<(), Box<Problem>> {
        let module = self.owner(loaded);
        let refuse = |why| refusal(module, loaded, why);
        let route = self.route(stored, loaded, count).map_err(refuse)?;
        let means = self.means(module, count);
        let (room, lent) = (means.room[0], &mut *means);
        let mut rewrite = route.map(|route| move |rows: &mut [Vec<u8>]| route.rewrite(rows, lent));
        let bill = (module.map(Module::account).unwrap_or_default(), room);
        let growth = convert(bill, rewrite.as_mut().map(|rewrite| rewrite as _)).map_err(refuse)?;
        means.room[0] = room.saturating_sub(growth);
        self.room[0] = self.room[0].saturating_sub(growth);
        Ok(())
    }

    pub fn events(
        &mut self,
        [stored, loaded]: [&Arc<Schema>; 2],
        rows: &mut [Vec<u8>],
    ) -> Result<(), Box<Problem>> {
        let module = self.owner(loaded);
        let refuse = |why| refusal(module, loaded, why);
        let Some(route) = self.route(stored, loaded, rows.len()).map_err(refuse)? else { return Ok(()) };
        let (means, mut growth) = (self.means(module, rows.len()), 0);
        let size = |rows: &[Vec<u8>]| rows.iter().map(Vec::len).sum::<usize>();
        for rows in rows.chunks_mut(BATCH) {
            let before = size(rows);
            route.rewrite(rows, means).map_err(refuse)?;
            growth += size(rows).saturating_sub(before);
            if growth > means.room[1] {
                return Err(refuse(
                    "the waiting events would pass its module's limit (`queued_bytes`)".into(),
                ));
            }
        }
        means.room[1] -= growth;
        self.room[1] -= growth;
        Ok(())
    }

    /// Upgrades a prefab's old value, which the plan need not mention.
    pub fn one_row(&mut self, schemas: [&Arc<Schema>; 2], row: &[u8]) -> Option<Vec<u8>> {
        let (route, mut rows) = (self.find_route(schemas).ok()?, [row.to_vec()]);
        route.rewrite(&mut rows, self.means(self.owner(schemas[1]), 1)).ok()?;
        let [row] = rows;
        self.room[0] = self.room[0].checked_sub(row.len())?;
        Some(row)
    }
}

fn counted(values: usize) -> String {
    format!("{values} value{}", if values == 1 { "" } else { "s" })
}

fn refusal(module: Option<&Module>, schema: &Schema, why: String) -> Box<Problem> {
    let message = tame(&format!("module `{}`: `{}` cannot be upgraded: {why}", schema.module(), schema.name));
    Problem::error(module.map_or("save", |module| &module.origin), message).in_module(schema.module()).into()
}
