//! The way of a type's values from the schema that they were stored under to the one that is loaded.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use wardian_abi::{self as abi, put_chunk, take_chunk};
use wardian_store::{Schema, Upgrade, excerpt};

use crate::Code;
use crate::declare::MAX_DEFAULT_BYTES;
use crate::limits::at_most;
use crate::module::Module;
use crate::types::Types;

/// Those of all modules: by the type's full name in lower case, and then by the version that each takes.
#[derive(Default)]
pub(crate) struct Migrations(HashMap<String, BTreeMap<u64, Migration>>);

struct Migration {
    code: Arc<dyn Code>,
    index: u32,
    before: Arc<Schema>,
    after: Arc<Schema>,
}

pub(crate) struct Route<'a> {
    /// Each by name, and then through a migration unless it is the last.
    legs: Vec<(Upgrade, Option<&'a Migration>)>,
}

pub(crate) fn version(schema: &Schema) -> Result<u64, String> {
    let Some(text) = schema.attribute("version") else { return Ok(1) };
    text.parse().map_err(|_| {
        format!("expected a number as the `version` of `{}`, found `{}`", schema.name, excerpt(text))
    })
}

impl Migrations {
    pub fn add(
        &mut self,
        module: &Module,
        code: &Arc<dyn Code>,
        declared: &[abi::Migration],
        types: &Types,
    ) -> Result<(), String> {
        at_most("migrations", declared.len(), module.limits.types)?;
        let mut default_bytes = 0;
        for (index, abi::Migration { before, after }) in (0..).zip(declared) {
            let schema = |declared: &abi::Schema| {
                Schema::new(module.name(), declared.clone()).map_err(|why| why.to_string())
            };
            let [before, after] = [schema(before)?, schema(after)?].map(Arc::new);
            default_bytes += before.default_row().len() + after.default_row().len();
            at_most("bytes of defaults in its migrations", default_bytes, MAX_DEFAULT_BYTES)?;

            let (name, key, from, to) =
                (excerpt(&before.name), before.name.to_lowercase(), version(&before)?, version(&after)?);
            let own = types.handle_named(&key).and_then(|handle| types.by_handle(handle));
            let Some(own) = own.filter(|own| own.owner().module() == module.name()) else {
                return Err(format!("it has a migration for `{name}`, which is not one of its own types"));
            };
            let latest = version(own.owner())?;
            if after.name.to_lowercase() != key {
                return Err(format!(
                    "a migration of `{name}` gives `{}`; both must have the type's name",
                    excerpt(&after.name)
                ));
            } else if from >= to || to > latest {
                return Err(format!(
                    "a migration of `{name}` goes from version {from} to {to}; it must go up, and no higher than \
                     the type's own `version`, which is {latest}"
                ));
            }
            let migration = Migration { code: code.clone(), index, before, after };
            if self.0.entry(key).or_default().insert(from, migration).is_some() {
                return Err(format!("two migrations of `{name}` start at version {from}; keep one"));
            }
        }
        Ok(())
    }

    pub fn route(&self, stored: &Arc<Schema>, loaded: &Arc<Schema>) -> Result<Route<'_>, String> {
        let (from, to) = (version(stored)?, version(loaded)?);
        if from > to {
            return Err(format!("its values are of version {from}, and cannot go back to version {to}"));
        }
        let advice = |why| format!("{why}; raise its `version`, and add a migration from version {from}");
        let (all, mut legs, mut reached) = (self.0.get(&loaded.name.to_lowercase()), Vec::new(), stored);
        while let Some((_, next)) = all.and_then(|all| all.range(version(reached).ok()?..).next()) {
            legs.push((Upgrade::new(reached, &next.before).map_err(advice)?, Some(next)));
            reached = &next.after;
        }
        legs.push((Upgrade::new(reached, loaded).map_err(advice)?, None));
        Ok(Route { legs })
    }
}

/// What one module's upgrades may still take.
pub(crate) struct Means {
    pub fuel: u64,
    /// What more values may yet add to that.
    pub unearned: u64,
    pub deadline: Option<Instant>,
    /// Bytes of the store, and of the queue.
    pub room: [usize; 2],
}

impl Means {
    /// Pays for the host's work on rows of so many bytes.
    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.fuel = self.fuel.saturating_sub(bytes as u64);
        let is_slow = bytes >= 256 && self.deadline.is_some_and(|deadline| deadline < Instant::now());
        match self.fuel == 0 || is_slow {
            true => {
                Err("its module's upgrades take more than their budget (`fuel_per_tick` or `time`)".into())
            }
            false => Ok(()),
        }
    }
}

impl Route<'_> {
    pub fn is_identity(&self) -> bool {
        matches!(&self.legs[..], [(only, None)] if only.is_identity())
    }

    /// What it does, in words.
    pub fn changes(&self) -> impl Iterator<Item = String> {
        self.legs.iter().flat_map(|(upgrade, migration)| {
            let versions =
                migration.map(|one| [&one.before, &one.after].map(|schema| version(schema).unwrap_or(1)));
            let migrates = versions.map(|[from, to]| format!("migrates from version {from} to {to}"));
            upgrade.changes.iter().cloned().chain(migrates)
        })
    }

    pub fn dropped(&self) -> impl Iterator<Item = &String> {
        self.legs.iter().flat_map(|(upgrade, _)| &upgrade.dropped)
    }

    pub fn rewrite(&self, rows: &mut [Vec<u8>], means: &mut Means) -> Result<(), String> {
        for (upgrade, migration) in &self.legs {
            for row in rows.iter_mut().filter(|_| !upgrade.is_identity()) {
                *row = upgrade.row(row).map_err(|why| why.to_string())?;
                means.spend(row.len())?;
            }
            migration.map_or(Ok(()), |migration| migration.run(rows, &mut means.fuel))?;
            means.spend(rows.iter().map(Vec::len).sum())?;
        }
        Ok(())
    }
}

impl Migration {
    fn run(&self, rows: &mut [Vec<u8>], fuel: &mut u64) -> Result<(), String> {
        let failed = |why: &dyn std::fmt::Display| {
            format!("its migration from version {} failed: {why}", version(&self.before).unwrap_or(1))
        };
        let mut given = Vec::new();
        rows.iter().for_each(|row| put_chunk(&mut given, |out| out.extend_from_slice(row)));
        let answer = self
            .code
            .migrate(self.index, &given, fuel)
            .map_err(|trap| failed(&trap))?
            .map_err(|why| failed(&why))?;
        let mut rest = &answer[..];
        for row in rows {
            let new = take_chunk(&mut rest).ok_or_else(|| failed(&"it gave fewer rows than it got"))?;
            self.after.validate_row(new).map_err(|why| failed(&why))?;
            *row = new.into();
        }
        if rest.is_empty() { Ok(()) } else { Err(failed(&"it gave more rows than it got")) }
    }
}
