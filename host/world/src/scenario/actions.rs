//! The steps that act on the world. They act as the game does, so they need no grant.

use wardian_abi::{Outcome, Reply};
use wardian_store::{Entity, IdStream, Sector};

use super::Play;
use crate::content::text::{Entry, Node, Table};
use crate::module::full_name;
use crate::{Attempt, Error, Origin};

const COMPONENTS: &str = "components with their fields, such as `{ Health: { max: 9 } }`";
pub(super) const BY_TARGET: &str = "an object with a key for each entity's name";

impl Play<'_, '_> {
    fn check<T>(&self, node: &Node, result: Result<T, impl Into<Error>>) -> Option<T> {
        result.map_err(|why| self.fail::<T>(node, why.into().to_string())).ok()
    }

    fn transact<T>(&self, node: &Node, work: impl FnOnce(&mut Attempt) -> Option<T>) -> Option<T> {
        let mut attempt = self.venue.runtime().begin();
        let Some(value) = work(&mut attempt) else {
            self.venue.runtime().abandon(attempt);
            return None;
        };
        self.check(node, self.venue.runtime().commit(attempt)).map(|()| value)
    }

    /// Lays fields over a target's components, and adds those that it lacks. Null removes one.
    fn write(&self, attempt: &mut Attempt, target: u64, components: &Node) -> Option<()> {
        let (runtime, store) = (self.venue.runtime(), &mut attempt.store);
        for Entry { key, span, value } in self.entries(components, COMPONENTS)? {
            let (component, mut row) = (self.component(key, *span, target)?, Vec::new());
            let schema = component.binding().schema();
            let written = if value.is_null() {
                component.writable().and_then(|binding| Ok(store.remove(runtime.writable(target)?, binding)?))
            } else {
                let is_there = self.check(value, runtime.get(store, target, &component, &mut row))?;
                let row = self.over(if is_there { &row } else { schema.default_row() }, schema, value)?.row;
                runtime.set(store, target, &component, &row)
            };
            self.check(value, written)?;
        }
        Some(())
    }

    pub(super) fn spawn(&mut self, what: &Node, step: &Table) -> Option<()> {
        let count: u32 = self.number(step.get("count"), 1, "a whole number from 1 up")?;
        let sector = Sector(self.number(step.get("sector"), 0, "a sector's number")?);
        if let Some(node) = step.get("count").filter(|_| !(1..=1_000_000).contains(&count)) {
            return self.fail(node, node.mismatch("a count from 1 to 1000000"));
        }
        let first = self.transact(what, |attempt| {
            let (first, own) = match what.as_str() {
                Some(name) => {
                    (self.venue.runtime().spawn(attempt, sector, self.prefab(name, what.span)?, count), None)
                }
                None => {
                    let first = attempt.store.reserve(IdStream::HOST, count);
                    let spawned = first
                        .and_then(|first| attempt.store.spawn_in(sector, first, count, &[]).map(|()| first));
                    (spawned.map_err(Error::from), Some(what))
                }
            };
            let Entity(first) = self.check(what, first)?;
            for components in own.into_iter().chain(step.get("with")) {
                (first..first + u64::from(count))
                    .try_for_each(|entity| self.write(attempt, entity, components))?;
            }
            Some(first)
        })?;
        self.name(step.get("as"), first)
    }

    pub(super) fn set(&self, targets: &Node) -> Option<()> {
        self.transact(targets, |attempt| {
            let mut all = self.entries(targets, BY_TARGET)?.iter();
            all.try_for_each(|entry| self.write(attempt, self.target(&entry.key, entry.span)?, &entry.value))
        })
    }

    pub(super) fn despawn(&self, names: &Node) -> Option<()> {
        self.transact(names, |attempt| {
            names.items().iter().try_for_each(|name| {
                let target = self.target(self.text(name, "an entity's name")?, name.span)?;
                let entity = self.check(name, self.venue.runtime().writable(target))?;
                self.check(name, attempt.store.despawn(entity))
            })
        })
    }

    pub(super) fn enable(&self, targets: &Node, enabled: bool) -> Option<()> {
        self.transact(targets, |attempt| {
            for Entry { key, span, value } in self.entries(targets, BY_TARGET)? {
                let entity = self.check(value, self.venue.runtime().writable(self.target(key, *span)?))?;
                for name in value.items() {
                    let component =
                        self.component(self.text(name, "a component's name")?, name.span, entity.0)?;
                    let binding = self.check(name, component.writable())?;
                    self.check(name, attempt.store.set_enabled(entity, binding, enabled))?;
                }
            }
            Some(())
        })
    }

    pub(super) fn send(&self, what: &Node, step: &Table, is_now: bool) -> Option<()> {
        let (runtime, expected) =
            (self.venue.runtime(), "one event with its fields, such as `{ Damage: { amount: 3 } }`");
        let [entry] = self.entries(what, expected)? else { return self.fail(what, what.mismatch(expected)) };
        let target = match step.get("to") {
            Some(to) => self.target(self.text(to, "an entity's name, a prefab's, or \"world\"")?, to.span)?,
            None => wardian_abi::WORLD,
        };
        let event = self.event(entry)?;
        let schema = event.view.owner();
        let row = self.over(schema.default_row(), schema, &entry.value)?.row;
        if !is_now {
            return self.transact(what, |tx| {
                self.check(what, runtime.send(tx, Origin::default(), target, &event, &row))
            });
        }
        let reply =
            self.transact(what, |attempt| self.check(what, runtime.send_now(attempt, target, &event, &row)))?;
        self.check_outcome(&reply, step)?;
        step.get("reply")
            .map_or(Some(()), |fields| self.compare("the reply", schema, &reply.event, fields, step))
    }

    fn check_outcome(&self, reply: &Reply, step: &Table) -> Option<()> {
        let found = format!("{:?}", Outcome::from_code(reply.outcome)?).to_lowercase();
        if let Some(node) = step.get("outcome")
            && !self.text(node, "an outcome, such as \"handled\"")?.eq_ignore_ascii_case(&found)
        {
            return self.fail(node, format!("expected this outcome, found \"{found}\""));
        }
        let Some(node) = step.get("failed") else { return Some(()) };
        let names = node.items().iter().map(|name| self.text(name, "a handler's name"));
        let names = names.map(|name| Some(full_name(self.module, name?)));
        match names.collect::<Option<Vec<_>>>()? == reply.failed {
            true => Some(()),
            false => self.fail(node, format!("expected these handlers to fail, found {:?}", reply.failed)),
        }
    }

    pub(super) fn tick(&mut self, count: &Node, step: &Table) -> Option<()> {
        let dt = self.amount(step.get("dt"), 1.0 / 60.0)? as f32;
        for _ in 0..self.number::<u32>(Some(count), 1, "a number of ticks")? {
            self.queued = None;
            self.hear(self.venue.runtime().tick(dt, None));
        }
        Some(())
    }

    pub(super) fn load(&mut self, what: &Node, is_again: bool) -> Option<()> {
        let path = match is_again {
            true if what.as_bool() == Some(true) => None,
            true => return self.fail(what, what.mismatch("`true`")),
            false => {
                Some(self.folder.join(self.text(what, "the path of a module, from this file's folder")?))
            }
        };
        let Err(error) = self.venue.load(path.as_deref()) else { return Some(()) };
        self.fail::<()>(what, "the module could not be loaded");
        error.problems().iter().for_each(|problem| self.reporter.add(problem.clone()));
        None
    }
}
