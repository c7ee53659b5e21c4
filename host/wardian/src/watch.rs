//! Keeping the running modules in step with their files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use wardian_world::content::survey::{self, Survey};

use crate::{Host, LoadError, Plan, Prepared, Reload};

/// Loads, reloads and unloads modules as their files come, change and go. A new file cannot take the
/// place of a module that another file has brought.
pub struct Watch {
    news: Arc<Mutex<Option<Survey>>>,
    /// The files as they are, and as the running modules came from them.
    latest: Survey,
    loaded: Survey,
    /// The running modules' names by real path, from the first poll on.
    names: Option<BTreeMap<PathBuf, String>>,
    /// What has changed since the last try.
    fresh: BTreeSet<PathBuf>,
    attempt: Option<Attempt>,
}

/// What has come of a change to the files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Reloaded {
    /// It has taken effect.
    Done(Plan),
    /// It asks for new access or would lose data, and waits for [`Watch::answer`].
    AwaitsApproval(Plan),
    /// The running modules go on.
    Failed(LoadError),
}

struct Attempt {
    prepared: Prepared,
    paths: BTreeSet<PathBuf>,
    /// Whether it only tries again what has failed, in case another change has made up for that.
    is_retry: bool,
    is_waiting: bool,
}

impl Watch {
    /// Starts a thread that looks at `.wasm` files, modules' folders, or folders of those. Call it before
    /// the modules are loaded, or a change in between is missed.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> io::Result<Self> {
        let paths = Vec::from_iter(paths.into_iter().map(Into::into));
        let latest = survey::take(&paths);
        let news = survey::follow(paths, latest.clone())?;
        Ok(Self { news, loaded: latest.clone(), latest, names: None, fresh: BTreeSet::new(), attempt: None })
    }

    /// Call it between ticks. Modules compile in the background, so it only ever waits for a switch.
    pub fn poll(&mut self, host: &mut Host) -> Option<Reloaded> {
        if self.names.is_none() {
            let names = self.names.insert(names_of(host));
            self.loaded.retain(|path, _| names.contains_key(path));
        }
        if let Some(survey) = self.news.lock().take() {
            self.fresh.extend(differences(&self.latest, &survey));
            self.latest = survey;
        }
        // A compile cannot be called off, so those of a file that keeps changing must not pile up.
        if self.attempt.as_ref().is_some_and(|attempt| !attempt.prepared.is_ready()) {
            return None;
        } else if self.fresh.is_empty() {
            let attempt = self.attempt.take_if(|attempt| !attempt.is_waiting)?;
            return self.conclude(attempt, host);
        }
        let unfinished = self.attempt.take().filter(|attempt| !attempt.is_waiting && !attempt.is_retry);
        let mut paths = std::mem::take(&mut self.fresh);
        paths.extend(unfinished.into_iter().flat_map(|attempt| attempt.paths));
        // A file that never loaded, and has gone again, leaves nothing to do.
        paths.retain(|path| self.latest.contains_key(path) || self.name_of(path).is_some());
        self.attempt = Some(self.prepare(host, paths, false));
        None
    }

    /// Decides on a plan that [awaits approval](Reloaded::AwaitsApproval), unless a later change has called it off.
    pub fn answer(&mut self, plan: &Plan, is_approved: bool) {
        let is_asked =
            |attempt: &mut Attempt| attempt.is_waiting && attempt.prepared.awaits_approval() == Some(plan);
        if let Some(mut attempt) = self.attempt.take_if(is_asked).filter(|_| is_approved) {
            attempt.prepared.approve(plan);
            self.attempt = Some(Attempt { is_waiting: false, ..attempt });
        }
    }

    fn name_of(&self, path: &PathBuf) -> Option<&String> {
        self.names.as_ref()?.get(path)
    }

    fn prepare(&self, host: &Host, paths: BTreeSet<PathBuf>, is_retry: bool) -> Attempt {
        let names = paths.iter().filter_map(|path| self.name_of(path));
        let unloads = names.fold(Reload::new(), |all, name| all.unload(name));
        let files = paths.iter().filter_map(|path| self.latest.get(path));
        let reload = files.fold(unloads, |all, (path, _)| all.load_new(path));
        Attempt { prepared: host.prepare(reload), paths, is_retry, is_waiting: false }
    }

    fn conclude(&mut self, mut attempt: Attempt, host: &mut Host) -> Option<Reloaded> {
        let applied = host.apply(&mut attempt.prepared);
        if let Some(plan) = attempt.prepared.awaits_approval().cloned() {
            self.attempt = Some(Attempt { is_waiting: true, ..attempt });
            return Some(Reloaded::AwaitsApproval(plan));
        } else if applied.is_ok() {
            self.loaded.retain(|path, _| !attempt.paths.contains(path));
            let taken =
                attempt.paths.iter().filter_map(|path| Some((path.clone(), self.latest.get(path)?.clone())));
            self.loaded.extend(taken);
            self.names = Some(names_of(host));
        }
        let behind = differences(&self.loaded, &self.latest);
        if !attempt.is_retry && !behind.is_empty() && behind != attempt.paths {
            self.attempt = Some(self.prepare(host, behind, true));
        }
        applied.map_or_else(
            |error| (!attempt.is_retry).then_some(Reloaded::Failed(error)),
            |plan| Some(Reloaded::Done(plan)),
        )
    }
}

fn names_of(host: &Host) -> BTreeMap<PathBuf, String> {
    let sources = host.lineup.sources.iter();
    sources.filter_map(|(name, source)| Some((survey::real_path(source.path()?), name.clone()))).collect()
}

fn differences(a: &Survey, b: &Survey) -> BTreeSet<PathBuf> {
    a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).cloned().collect()
}
