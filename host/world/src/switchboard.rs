//! Looking systems up, switching them, and adding and removing them between ticks.

use std::sync::Arc;

use wardian_abi as abi;

use crate::content::suggest;
use crate::link::Linker;
use crate::outbox::Effect;
use crate::placement::Complaint;
use crate::schedule::Schedule;
use crate::system::{System, SystemReport};
use crate::{Attempt, Bound, Code, Error, Runtime};

impl Runtime {
    /// The systems in the order in which they run.
    pub fn systems(&self) -> Vec<SystemReport> {
        self.schedule_for_tick().reports()
    }

    /// Switches a system or group on or off for the game, from the next tick on.
    pub fn switch(&self, name: &str, on: bool) -> Result<(), Error> {
        let name = self.system_named(name)?.name().into();
        self.post.lock().switches.insert(name, on);
        Ok(())
    }

    /// The same for a module, if its attempt commits. A bare name is its own.
    pub(crate) fn switch_for(
        &self,
        attempt: &mut Attempt,
        module: usize,
        name: &str,
        on: bool,
    ) -> Result<(), Error> {
        let name = crate::link::full_name(&self.modules[module].manifest.name, name);
        let found = self.schedule.lock().find(&name).is_some();
        if !found {
            return Err(Error::NoSystem(format!(
                "there is no system or group `{}`",
                wardian_store::excerpt(&name)
            )));
        }
        self.hold(attempt, Some(module), Effect::Switch(name, on))
    }

    /// Adds the game's systems, as part of a loaded module. `types` has one for each of their schemas.
    pub fn add_systems(
        &self,
        module: &str,
        code: &Arc<dyn Code>,
        types: Vec<Bound>,
        systems: &[abi::System],
    ) -> Result<(), Error> {
        let (name, absent) = (module.to_ascii_lowercase(), || format!("no module `{module}` is loaded"));
        let module = *self.working_modules.get(&name).ok_or_else(|| Error::Schedule(absent()))?;
        let mut declared = self.schedule.lock().declared.clone();
        let handlers = self.handlers.iter().flatten().map(|handler| &handler.function);
        let others = handlers.chain(self.listeners.iter().map(|listener| &listener.function));
        let functions: Vec<_> = declared.iter().map(|system| &system.function).chain(others).collect();

        let of_parts = declared.iter().flat_map(|system| system.part_ids.iter().copied());
        let streams = &mut functions.iter().map(|function| function.ids).chain(of_parts).collect();
        let mut linker = Linker::new(module, &name, code, types, &self.store, streams);
        linker.names.extend(functions.iter().map(|function| function.name.clone()));
        let added = linker.systems(systems).map_err(Error::Schedule)?;
        let names: Vec<_> = added.iter().map(|system| system.name().into()).collect();
        declared.extend(added.into_iter().map(Arc::new));
        self.replan(declared, &names)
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
        self.post.lock().switches.remove(system.name());
        Ok(())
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
        schedule.find(&crate::link::full_name("", name)).cloned().ok_or_else(|| {
            let close = suggest(name, schedule.declared.iter().map(|system| system.name()));
            let help =
                close.map_or("write it as `module:name`".into(), |close| format!("did you mean `{close}`?"));
            Error::NoSystem(format!("there is no system or group `{name}`; {help}"))
        })
    }
}
