//! Finds the modules that keep state in their memory, by trying each run on a fresh instance first.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;

use wardian_abi::Level;

use crate::ledger::Spend;
use crate::run::{Enter, Ran, Setting};
use crate::{Attempt, Call, Runtime};

impl Runtime {
    pub(crate) fn run_and_compare<T>(
        &self,
        attempt: &mut Attempt,
        setting: Setting,
        most: Spend,
        enter: &impl Enter<T>,
    ) -> Ran<T> {
        let (before, trail) = (attempt.savepoint(), attempt.trail);
        let kept = (mem::take(&mut attempt.extras), mem::take(&mut attempt.tab), attempt.chain.toll);
        attempt.is_trial = true;
        let (_, expected) = self.run_on(attempt, setting, most, enter);
        attempt.roll_back(before);
        (attempt.extras, attempt.tab, attempt.chain.toll) = kept;
        (attempt.is_trial, attempt.trail, attempt.chain.exhausted) = (false, trail, None);

        let unlike_runs = attempt.extras.unlike_runs;
        let (ran, found) = self.run_on(attempt, setting, most, enter);
        // A handler that it sent to may have been the cause.
        if expected != found && attempt.extras.unlike_runs == unlike_runs {
            attempt.extras.unlike_runs += 1;
            if expected.and(found).is_some() {
                self.accuse(setting);
            }
        }
        ran
    }

    fn accuse(&self, Setting { function, .. }: Setting) {
        let mut record = function.module.standing.record.lock();
        if record.impure.is_none() {
            record.impure = Some(function.name.clone());
            drop(record);
            let mut journal = self.journal.lock();
            journal.impure.push(function.module.name().into());
            journal.log(&function.module, Level::Warning, || {
                format!(
                    "`{}` does something else on a fresh instance, so the module keeps state in its memory; \
                     move that to a component or a resource",
                    function.name
                )
            });
        }
    }
}

impl Call<'_> {
    /// Notes something that the module has done to the world.
    #[inline]
    pub(crate) fn witness(&mut self, deed: impl Hash) {
        if let Some(digest) = &mut self.digest {
            let mut hasher = DefaultHasher::new();
            (*digest, deed).hash(&mut hasher);
            *digest = hasher.finish();
        }
    }
}
