//! `--watch`: keeps the running modules in step with their files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use wardian::{Host, Plan, Prepared, Problem, Reload};

use super::survey::{self, Survey};
use crate::console::{Console, Failure};

/// What becomes of a reload that asks for more access than the running version.
#[derive(Clone, Copy, PartialEq)]
pub enum NewAccess {
    Asked,
    Granted,
}

pub struct Watch {
    new_access: NewAccess,
    surveys: Receiver<Survey>,
    /// The files as they are, and as the running modules came from them.
    latest: Survey,
    loaded: Survey,
    /// The running modules' names, by real path.
    names: BTreeMap<PathBuf, String>,
    /// What has changed since the last try.
    fresh: BTreeSet<PathBuf>,
    attempt: Option<Attempt>,
    /// The operator's lines, once a question has been asked.
    answers: Option<Receiver<String>>,
}

struct Attempt {
    prepared: Prepared,
    paths: BTreeSet<PathBuf>,
    /// Whether it only tries again what has failed, in case another change has made up for that.
    is_retry: bool,
}

impl Watch {
    /// `first` must have been taken before the modules were read.
    pub fn start(
        paths: &[PathBuf],
        first: Survey,
        new_access: NewAccess,
        host: &Host,
    ) -> Result<Self, Failure> {
        let surveys = survey::follow(paths.into(), first.clone());
        let surveys =
            surveys.map_err(|why| Problem::error("--watch", format!("it cannot start a thread: {why}")))?;
        let (names, mut loaded) = (names_of(host), first.clone());
        loaded.retain(|path, _| names.contains_key(path));
        Ok(Self {
            new_access,
            surveys,
            latest: first,
            loaded,
            names,
            fresh: BTreeSet::new(),
            attempt: None,
            answers: None,
        })
    }

    /// Does what is due between two ticks, and never waits.
    pub fn step(&mut self, host: &mut Host, tick: u64, console: &mut Console) {
        for survey in self.surveys.try_iter() {
            self.fresh.extend(differences(&self.latest, &survey));
            self.latest = survey;
        }
        // A compile cannot be called off, so those of a file that keeps changing must not pile up.
        if self.attempt.as_ref().is_some_and(|attempt| !attempt.prepared.is_ready()) {
            return;
        }
        if !self.fresh.is_empty() {
            let unfinished =
                self.attempt.take().filter(|attempt| attempt.prepared.awaits_approval().is_none());
            let mut paths = std::mem::take(&mut self.fresh);
            paths.extend(unfinished.into_iter().filter(|it| !it.is_retry).flat_map(|attempt| attempt.paths));
            // A file that never loaded, and has gone again, leaves nothing to do.
            paths.retain(|path| self.latest.contains_key(path) || self.names.contains_key(path));
            self.attempt = Some(self.prepare(host, paths, false));
        } else if let Some(attempt) = self.attempt.take() {
            self.attempt = self.conclude(attempt, host, tick, console);
        }
    }

    fn prepare(&self, host: &Host, paths: BTreeSet<PathBuf>, is_retry: bool) -> Attempt {
        let unloads = paths
            .iter()
            .filter_map(|path| self.names.get(path))
            .fold(Reload::new(), |all, name| all.unload(name));
        let reload = paths
            .iter()
            .filter_map(|path| self.latest.get(path))
            .fold(unloads, |all, (path, _)| all.load_new(path));
        Attempt { prepared: host.prepare(reload), paths, is_retry }
    }

    /// Returns what is left to do.
    fn conclude(
        &mut self,
        mut attempt: Attempt,
        host: &mut Host,
        tick: u64,
        console: &mut Console,
    ) -> Option<Attempt> {
        if let Some(shown) = attempt.prepared.awaits_approval().cloned() {
            match self.answers.as_ref().and_then(|answers| answers.try_recv().ok()) {
                None => return Some(attempt),
                Some(line) if line.trim().eq_ignore_ascii_case("yes") => _ = attempt.prepared.approve(&shown),
                Some(_) => {
                    console.note(&format!("[tick {tick}] not reloaded; the running modules go on"));
                    return None;
                }
            }
        }
        let mut applied = host.apply(&mut attempt.prepared);
        let is_granted = |plan: &&Plan| self.new_access == NewAccess::Granted && plan.losses.is_empty();
        if let Some(plan) = attempt.prepared.awaits_approval().filter(is_granted).cloned() {
            applied = host.apply(attempt.prepared.approve(&plan));
        }
        match (applied, attempt.prepared.awaits_approval()) {
            (Ok(plan), _) => {
                plan.warnings.iter().for_each(|warning| console.show(warning));
                plan.changes.iter().for_each(|what| console.note(&format!("[tick {tick}] {what}")));
                self.loaded.retain(|path, _| !attempt.paths.contains(path));
                self.loaded.extend(
                    attempt
                        .paths
                        .iter()
                        .filter_map(|path| Some((path.clone(), self.latest.get(path)?.clone()))),
                );
                self.names = names_of(host);
            }
            (Err(_), Some(plan)) => {
                self.ask(plan, tick, console);
                return Some(attempt);
            }
            (Err(_), None) if attempt.is_retry => {}
            (Err(error), None) => {
                error.problems().iter().for_each(|problem| console.show(problem));
                console.note(&format!("[tick {tick}] not reloaded; the running modules go on"));
            }
        }
        let behind = differences(&self.loaded, &self.latest);
        (!attempt.is_retry && !behind.is_empty() && behind != attempt.paths)
            .then(|| self.prepare(host, behind, true))
    }

    fn ask(&mut self, plan: &Plan, tick: u64, console: &Console) {
        let answers = self.answers.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel();
            // Without a thread there is no answer, and the running modules go on.
            let _ = thread::Builder::new().spawn(move || {
                io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            receiver
        });
        // What was typed before is no answer to this.
        answers.try_iter().for_each(drop);
        let points: String = Some(&plan.losses)
            .filter(|all| !all.is_empty())
            .unwrap_or(&plan.new_access)
            .iter()
            .map(|what| format!("\n  {what}"))
            .collect();
        console.note(&format!("[tick {tick}] a reload waits for approval:{points}\nType `yes` to go ahead."));
    }
}

fn names_of(host: &Host) -> BTreeMap<PathBuf, String> {
    host.modules()
        .into_iter()
        .map(|module| (survey::real_path(module.origin.as_ref()), module.name))
        .collect()
}

fn differences(a: &Survey, b: &Survey) -> BTreeSet<PathBuf> {
    a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).cloned().collect()
}
