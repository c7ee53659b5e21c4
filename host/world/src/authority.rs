//! Holds a run to its grants and to its limits on the store. [`Rights`](crate::content::Rights) decides
//! each grant; this asks the right question for each deed.

use wardian_store::{Binding, Entity, Holdings, Sector, Transaction};

use crate::attempt::Savepoint;
use crate::content::{Grant, Prefab};
use crate::error::Stop;
use crate::module::Module;
use crate::shares::fits_total;
use crate::{Bound, Call, ComponentType, Error, EventType, Runtime, Trap, cost};

impl<'a> Call<'a> {
    /// A type, whatever the module may do with it.
    pub(crate) fn bound(&self, schema: u32) -> Option<&'a Bound> {
        let declared = self.function.types.get(schema as usize).map(|granted| &granted.bound);
        declared.or_else(|| self.runtime.by_handle(schema))
    }

    #[inline]
    pub(crate) fn component(&mut self, schema: u32, grant: Grant) -> Result<&'a ComponentType, Stop> {
        match self.bound(schema) {
            Some(Bound::Component(component)) => self.allow(schema, grant).map(|()| component),
            _ => Err(Trap::breach(format_args!("its schema {schema} is no component")).into()),
        }
    }

    pub(crate) fn event_to_send(&mut self, schema: u32) -> Result<&'a EventType, Stop> {
        match self.bound(schema) {
            Some(Bound::Event(event)) => self.allow(schema, Grant::Send).map(|()| event),
            _ => Err(Trap::breach(format_args!("its schema {schema} is no event")).into()),
        }
    }

    #[inline]
    fn allow(&mut self, schema: u32, grant: Grant) -> Result<(), Stop> {
        let most = self.function.types.get(schema as usize).and_then(|granted| granted.most);
        let Some(bound) = self.bound(schema).filter(|_| !most.is_some_and(|most| most.includes(grant)))
        else {
            return Ok(());
        };
        self.charge(cost::GRANT)?;
        Ok(self.function.module.allows(|rights| rights.on_type(grant, bound.owner()))?)
    }

    pub(crate) fn allow_flag(&mut self, grant: Grant) -> Result<(), Stop> {
        self.charge(cost::GRANT)?;
        Ok(self.function.module.allows(|rights| rights.flag(grant))?)
    }

    pub(crate) fn allow_spawning(&mut self, prefab: &Prefab) -> Result<(), Stop> {
        if self.last_prefab != prefab.id {
            self.charge(cost::GRANT)?;
            self.function.module.allows(|rights| rights.on_prefab(Grant::Spawn, prefab))?;
            self.last_prefab = prefab.id;
        }
        Ok(())
    }

    /// Whether the module would be the first to use a sector, which takes a grant.
    pub(crate) fn allow_sector(&mut self, sector: Sector) -> Result<Option<Sector>, Stop> {
        if sector == Sector::default() || self.function.module.is_trusted {
            return Ok(None);
        }
        self.attempt.is_fragile = true;
        match self.attempt.store.is_unopened(sector) {
            true => self.allow_flag(Grant::Sectors).map(|()| Some(sector)),
            false => Ok(None),
        }
    }

    fn may_write(&self, component: Option<usize>) -> bool {
        let Runtime { types, .. } = self.runtime;
        let live = component.and_then(|index| types.by_handle(types.handle_of(index)?));
        live.is_some_and(|bound| self.function.module.rights.on_type(Grant::Write, bound.owner()).is_ok())
    }

    /// The prefab that an entity is, or is part of, an instance of.
    fn prefab_of(&mut self, entity: Entity) -> Result<Option<&'a Prefab>, Stop> {
        let mut row = Vec::new();
        self.attempt.store.get(entity, &self.runtime.types.origins.persistence_info, &mut row)?;
        Ok(row.first_chunk().and_then(|id| self.runtime.prefabs.get(u64::from_le_bytes(*id))))
    }

    /// Whether the module spawned an entity, or its prefab's author gave it one of the module's components.
    fn is_in_charge_of(&mut self, entity: Entity) -> Result<bool, Stop> {
        let module = &self.function.module;
        if module.is_trusted || self.attempt.store.spawner_of(entity) == module.account() {
            return Ok(true);
        }
        self.charge(cost::CALL)?;
        Ok(self.prefab_of(entity)?.is_some_and(|prefab| prefab.is_entrusted_to(module.name())))
    }

    /// Whether an entity is owned through a field that the module may write, or was until just now.
    fn is_within_reach(&mut self, entity: Entity) -> Result<bool, Stop> {
        self.charge(cost::GRANT)?;
        let store = &mut self.attempt.store;
        let holder = store.holder_of(entity)?.or_else(|| store.former_holder_of(entity));
        Ok(self.may_write(holder))
    }

    /// Whether the module may despawn an entity with no grant for that.
    pub(crate) fn has_custody(&mut self, entity: Entity) -> Result<bool, Stop> {
        Ok(self.is_in_charge_of(entity)? || self.is_within_reach(entity)?)
    }

    pub(crate) fn allow_despawning(&mut self, entity: Entity) -> Result<(), Stop> {
        // For one that is gone, the store has the better answer.
        if self.has_custody(entity)? || !self.attempt.store.exists(entity) {
            return Ok(());
        }
        self.allow_flag(Grant::Despawn)
    }

    /// A copy is a spawn of what came with its prefab, and a write of all else.
    pub(crate) fn allow_cloning(&mut self, entity: Entity) -> Result<(), Stop> {
        if self.function.module.is_trusted || self.is_within_reach(entity)? {
            return Ok(());
        }
        let (rights, types) = (&self.function.module.rights, &self.runtime.types);
        for member in self.attempt.store.family_of(entity)? {
            let (prefab, components) = (self.prefab_of(member)?, self.attempt.store.components_of(member)?);
            let size = prefab.map_or(0, |prefab| prefab.entities.len()) as u64;
            self.charge((1 + components.len() as u64) * (cost::GRANT + size))?;
            prefab.map(|prefab| rights.on_prefab(Grant::Spawn, prefab)).transpose()?;
            let came_with_it = |component: &Binding| {
                types.origins.holds(component)
                    || prefab.is_some_and(|all| {
                        all.entities.iter().any(|one| one.component(component.index()).is_some())
                    })
            };
            let mut added = components.iter().filter(|component| !came_with_it(component));
            added.try_for_each(|component| rights.on_type(Grant::Write, component.schema()))?;
        }
        Ok(())
    }

    /// Makes some writes, all or none. To own an entity is to be able to despawn it, so it takes that right.
    #[inline]
    pub(crate) fn writing<T>(&mut self, write: impl Fn(&mut Self) -> Result<T, Stop>) -> Result<T, Stop> {
        let (before, unused_from) = (self.attempt.savepoint(), self.unused_from);
        let undo = |call: &mut Self| {
            call.attempt.roll_back(before);
            call.unused_from = unused_from;
        };
        let written = write(self).and_then(|written| {
            let doubtful = self.doubtful_claims(before)?;
            if doubtful.is_empty() {
                return Ok(written);
            }
            // Only the state before the writes can tell whose these were.
            undo(self);
            for entity in doubtful {
                if !self.is_within_reach(entity)? {
                    self.function.module.rights.flag(Grant::Despawn).map_err(|denial| {
                        Error::Denied(format!(
                            "owning entity {entity} takes the right to despawn it, and {denial}"
                        ))
                    })?;
                }
            }
            write(self)
        });
        written.inspect_err(|_| undo(self))
    }

    fn doubtful_claims(&mut self, since: Savepoint) -> Result<Vec<Entity>, Stop> {
        let mut doubtful = Vec::new();
        if self.function.module.is_trusted {
            return Ok(doubtful);
        }
        let (mut writable, mut has_grant) = (None, None);
        for entity in self.attempt.store.claimed_since(since.store) {
            self.has_moved = true;
            if *has_grant.get_or_insert_with(|| self.function.module.rights.flag(Grant::Despawn).is_ok()) {
                break;
            }
            self.charge(cost::VISIT)?;
            let holder = self.attempt.store.former_holder_of(entity);
            if holder.is_some() && (holder == writable || self.may_write(holder)) {
                writable = holder;
            } else if !self.is_in_charge_of(entity)? {
                doubtful.push(entity);
            }
        }
        Ok(doubtful)
    }

    /// Bills the module for its writes so far, and refuses them if that takes it past a limit.
    pub(crate) fn check_growth(&mut self, opened: Option<Sector>) -> Result<(), Error> {
        self.attempt.store.sweep(opened);
        let checked = self.runtime.check_growth(&mut self.attempt.store, &self.function.module);
        checked.inspect_err(|_| self.attempt.is_fragile = true)
    }
}

type Measure = fn(&Holdings) -> usize;

impl Runtime {
    pub(crate) fn check_growth(&self, transaction: &mut Transaction, module: &Module) -> Result<(), Error> {
        let pending = transaction.pending();
        let Some(more) = pending.get(&module.account()) else { return Ok(()) };
        let (limits, totals) = (&module.limits, &self.totals);
        let measures: [(_, Measure, _, _); 3] = [
            ("entities", |held| held.entities, limits.entities, totals.entities),
            ("store_bytes", |held| held.bytes, limits.store_bytes, totals.store_bytes),
            ("sectors", |held| held.sectors, limits.sectors, usize::MAX),
        ];
        self.store.holdings(|all| {
            for (key, measure, limit, total) in
                measures.into_iter().filter(|(_, measure, ..)| measure(more) > 0)
            {
                let of = |module: &Module| {
                    let account = module.account();
                    all.get(account.0 as usize)
                        .into_iter()
                        .chain(pending.get(&account))
                        .map(measure)
                        .sum::<usize>()
                };
                let (name, everyone) = (module.name(), self.sandboxed().map(of));
                if of(module) > limit {
                    return Err(Error::limit(format!(
                        "`{name}` would pass its limit of {limit} for `{key}`"
                    )));
                } else if !fits_total(of(module), (total, self.strangers), everyone) {
                    let message = format!("`{name}` would pass its share of the world's {total} for `{key}`");
                    return Err(Error::limit(message));
                }
            }
            Ok(())
        })
    }
}
