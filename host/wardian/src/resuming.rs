//! Giving a new world the state of a saved one, and saying how its modules differ.

use wardian_store::Schema;

use crate::lineup::Lineup;
use crate::{LoadError, Problem, Save};

impl Lineup {
    pub fn resume(&mut self, Save { origin, image }: &Save) -> Result<(), LoadError> {
        let in_file = |mut problem: Problem| {
            if problem.file == "save" || problem.file == "reload" {
                problem.file = wardian_world::content::printable(origin);
            }
            problem
        };
        let restored = self.runtime.restore(image, self.setup.accepts_losses);
        let plan = restored.map_err(|problems| Vec::from_iter(problems.into_iter().map(in_file)))?;
        if self.runtime.is_replica {
            self.runtime.store.count_within(wardian_store::Entity::FIRST_LOCAL_COUNT..u64::MAX);
        }
        let counts = image.store.counts();
        let has_values = |name: &str| {
            image.store.types.iter().zip(&counts).any(|(ty, count)| *count > 0 && ty.module() == name)
        };
        let absent = image.state.modules.iter().filter(|it| !self.sources.contains_key(&it.name));
        let missing =
            absent.filter(|it| it.is_loaded || !it.release.version.is_empty() && has_values(&it.name));
        let missing =
            missing.map(|it| format!("`{}` {} is not loaded; its data is kept", it.name, it.release.version));
        let is_orphan = |ty: &Schema| {
            self.sources.contains_key(ty.module()) && self.runtime.find_type(&ty.name).is_none()
        };
        let orphans =
            image.store.types.iter().zip(&counts).filter(|(ty, count)| **count > 0 && is_orphan(ty));
        let orphans =
            orphans.map(|(ty, _)| format!("`{}` is no longer declared; its values are kept", ty.name));
        let warnings: Vec<_> = missing
            .chain(orphans)
            .chain(plan.changes)
            .chain(plan.losses)
            .map(|it| Problem::warning(origin, it))
            .collect();
        self.problems.extend(warnings);
        Ok(())
    }

    /// In whatever order they can go. One that is not there shows as a difference in the replay, if it matters.
    pub fn remove_systems(&self, mut names: Vec<String>) {
        while names.extract_if(.., |name| self.runtime.remove_system(name).is_ok()).count() > 0 {}
    }

    /// For a replay, which other files are apt to lead elsewhere.
    pub fn warn_of_other_files(&mut self, Save { origin, image }: &Save) {
        for (name, source) in
            self.sources.iter().filter(|(_, source)| !source.candidate.package.origin.starts_with('<'))
        {
            let message = match image.state.modules.iter().find(|it| it.is_loaded && it.name == *name) {
                Some(it) if it.release.sha256 == source.candidate.package.sha256.0 => continue,
                Some(it) => format!(
                    "`{name}` is not the file that was recorded, which was version {}",
                    it.release.version
                ),
                None => format!("`{name}` was not loaded when this was recorded"),
            };
            self.problems.push(Problem::warning(origin, message));
        }
    }
}
