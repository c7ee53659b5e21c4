//! Looking systems up, switching them, and adding and removing them between ticks.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use wardian_abi as abi;

use crate::content::{Grant, did_you_mean, suggest};
use crate::link::Linker;
use crate::module::{Module, full_name};
use crate::outbox::Effect;
use crate::placement::Complaint;
use crate::queue::{Lane, Traffic};
use crate::schedule::Schedule;
use crate::system::{System, SystemReport};
use crate::tape::Entry;
use crate::{Attempt, Bound, Code, Error, Runtime};

impl Runtime {
    /// The systems in the order in which they run.
    pub fn systems(&self) -> Vec<SystemReport> {
        self.schedule_for_tick().reports()
    }

    /// Switches a system or group on or off for the game, from the next tick on.
    pub fn switch(&self, name: &str, on: bool) -> Result<(), Error> {
        let name = String::from(self.system_named(name)?.name());
        self.tape.add(|| Entry::Switch(name.clone(), on));
        self.post.lock().switches.insert(name, on);
        Ok(())
    }

    /// The same for a module, if its attempt commits. A bare name is its own.
    pub(crate) fn switch_for(
        &self,
        attempt: &mut Attempt,
        module: &Module,
        name: &str,
        on: bool,
    ) -> Result<(), Error> {
        let name = full_name(module.name(), name);
        let found = self.schedule.lock().find(&name).is_some();
        if !found {
            return Err(Error::NoSystem(format!(
                "there is no system or group `{}`",
                wardian_store::excerpt(&name)
            )));
        }
        module.allows(|rights| rights.on_name(Grant::Replace, &name))?;
        self.hold(attempt, Lane(Some(module.id()), Traffic::Sent), Effect::Switch(name, on))
    }

    /// Adds the game's systems, as part of a loaded module. `types` has one for each of their schemas.
    pub fn add_systems(
        &self,
        module: &str,
        code: &Arc<dyn Code>,
        types: Vec<Bound>,
        systems: &[abi::System],
    ) -> Result<(), Error> {
        self.add(self.link_added(module, code, types, (0..).zip(systems), &Schedule::default())?)
    }

    fn link_added<'d>(
        &self,
        module: &str,
        code: &Arc<dyn Code>,
        types: Vec<Bound>,
        systems: impl Iterator<Item = (u32, &'d abi::System)> + Clone,
        running: &Schedule,
    ) -> Result<Vec<System>, Error> {
        let absent = || Error::Schedule(format!("no module `{module}` is loaded"));
        let host =
            &self.modules[*self.working_modules.get(&module.to_ascii_lowercase()).ok_or_else(absent)?];
        let (module, schedule) = (Arc::new(host.as_the_games()), self.schedule.lock().clone());
        let handlers = self.handlers.iter().flatten().map(|handler| &handler.function);
        let others = handlers.chain(self.listeners.iter().map(|listener| &listener.function));
        let functions = schedule.declared.iter().map(|system| &system.function).chain(others);

        let mut linker = Linker::new(&module, code, types, self, running);
        linker.names.extend(functions.map(|function| function.name.clone()));
        let linked = linker.systems(systems.clone()).map_err(Error::Schedule)?.into_iter().zip(systems);
        Ok(linked.map(|(system, (_, declared))| System { added: Some(declared.clone()), ..system }).collect())
    }

    fn add(&self, added: Vec<System>) -> Result<(), Error> {
        let mut declared = self.schedule.lock().declared.clone();
        let names: Vec<_> = added.iter().map(|system| system.name().into()).collect();
        declared.extend(added.into_iter().map(Arc::new));
        self.replan(declared, &names).map(|()| self.wake_systems())
    }

    /// Makes the changes here that the game has made to the schedule of `old`. The systems that it added
    /// under a module which is gone go with that.
    pub(crate) fn take_over_schedule(&self, old: &Self) -> Result<(), Error> {
        let (running, removed) = (old.schedule.lock().clone(), old.removed_systems.lock().clone());
        let mut declared = self.planned.declared.clone();
        declared.retain(|system| !removed.contains(system.name()));
        *self.removed_systems.lock() = removed;
        *self.schedule.lock() = Arc::new(Schedule::unplanned(declared.clone()));

        let stays = |system: &&Arc<System>| self.working_modules.contains_key(system.function.module.name());
        for system in running.declared.iter().filter(stays) {
            let (Some(added), function) = (&system.added, &system.function) else { continue };
            let types = function.types.iter().map(|ty| self.types.bind(ty.bound.seen().clone()));
            let types = types
                .collect::<Result<_, _>>()
                .map_err(|why| Error::Schedule(format!("`{}`: {why}", system.name())))?;
            let linked = self.link_added(
                function.module.name(),
                &function.code,
                types,
                [(function.index, added)].into_iter(),
                &running,
            )?;
            declared.extend(linked.into_iter().map(Arc::new));
        }
        for (system, former) in
            declared.iter().filter_map(|system| Some((system, running.find(system.name())?)))
        {
            *system.record.lock() = former.record.lock().clone();
            system.is_overdue.store(former.is_overdue.load(Ordering::Relaxed), Ordering::Relaxed);
            // Unless it has been switched, it is as the new version says.
            let was_on = former.is_on.load(Ordering::Relaxed);
            let is_on = if was_on == former.options.starts_off { was_on } else { !system.options.starts_off };
            system.is_on.store(is_on, Ordering::Relaxed);
        }
        if declared.iter().map(Arc::as_ptr).eq(self.planned.declared.iter().map(Arc::as_ptr)) {
            *self.schedule.lock() = self.planned.clone();
            return Ok(());
        }
        self.replan(declared, &[])
    }

    /// Takes a system or an empty group out of the schedule.
    pub fn remove_system(&self, name: &str) -> Result<(), Error> {
        let (system, mut declared) = (self.system_named(name)?, self.schedule.lock().declared.clone());
        let needs_it = |other: &&Arc<System>| {
            other.options.parent == system.name() || other.options.replaces.as_deref() == Some(system.name())
        };
        if let Some(other) = declared.iter().find(needs_it) {
            return Err(Error::Schedule(format!(
                "`{}` takes its place from `{}`; remove that one first",
                other.name(),
                system.name()
            )));
        }
        declared.retain(|other| !Arc::ptr_eq(other, &system));
        self.replan(declared, &[])?;
        self.tape.add(|| Entry::RemoveSystem(system.name().into()));
        self.post.lock().switches.remove(system.name());
        self.removed_systems.lock().extend(system.added.is_none().then(|| system.name().into()));
        Ok(())
    }

    /// The modules' systems that the game has removed.
    pub fn removed_systems(&self) -> Vec<String> {
        let (removed, declared) = (self.removed_systems.lock(), self.planned.declared.iter());
        declared
            .map(|system| system.name())
            .filter(|name| removed.contains(*name))
            .map(String::from)
            .collect()
    }

    fn replan(&self, declared: Vec<Arc<System>>, added: &[String]) -> Result<(), Error> {
        let mut complaints = Vec::new();
        let (schedule, _) = Schedule::plan(declared, (&[], 0), &self.working_modules, &mut complaints);
        // The load has checked the modules' wishes, so one that now names nothing is about a removed system.
        let is_error = |complaint: &Complaint| {
            !complaint.is_warning && complaint.wisher.as_ref().is_none_or(|asker| added.contains(asker))
        };
        if let Some(complaint) = complaints.into_iter().find(is_error) {
            return Err(Error::Schedule(complaint.message));
        }
        *self.schedule.lock() = Arc::new(schedule);
        Ok(())
    }

    fn system_named(&self, name: &str) -> Result<Arc<System>, Error> {
        let schedule = self.schedule.lock().clone();
        schedule.find(&full_name("", name)).cloned().ok_or_else(|| {
            let close = suggest(name, schedule.declared.iter().map(|system| system.name()));
            let help = close.map_or("write it as `module:name`".into(), did_you_mean);
            Error::NoSystem(format!("there is no system or group `{name}`; {help}"))
        })
    }
}
