//! Making a running world what an image shows.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use wardian_abi::Clock;
use wardian_store::{Binding, Watcher};

use super::{Image, State, SystemState, Waiting};
use crate::built_in::BUILT_IN;
use crate::content::Problem;
use crate::lifecycle::reshape;
use crate::queue::{Lane, News, Parcel, Queue};
use crate::system::System;
use crate::timers::Timers;
use crate::{Plan, Runtime};

/// What an image held of a system that is not in the schedule. The game may yet add it, or load its module.
#[derive(Default)]
pub(crate) struct Dormant {
    pub(super) state: Option<SystemState>,
    /// It lasts until the next tick, since it costs every write something.
    pub watcher: Option<Watcher>,
}

impl Runtime {
    /// Replaces the world with a whole image, which is its own or that which it was loaded for. After an error
    /// nothing has changed. No tick may be running, and [`Runtime::begin_newcomers`] is due after it.
    pub fn restore(&self, image: &Image, accepts_losses: bool) -> Result<Plan, Vec<Problem>> {
        let mut image = image.clone();
        let (types, plan) = self.adopt(&mut image, accepts_losses)?;
        self.restores.fetch_add(1, Ordering::Relaxed);
        self.cancel_sector_changes();
        let schedule = self.schedule.lock().clone();
        let mut dormant = self.dormant.lock();
        dormant.clear();
        for (name, watched) in image.store.watchers().filter(|(name, _)| schedule.find(name).is_none()) {
            let watcher = self.store.watch(watched.into_iter().map(|place| &types[place])).ok();
            dormant.insert(name.into(), Dormant { state: None, watcher });
        }
        for state in &image.state.systems {
            dormant.entry(state.name.clone()).or_default().state = Some(state.clone());
        }
        drop(dormant);
        schedule.declared.iter().for_each(|system| system.set_state(&SystemState::default()));
        self.wake_systems();

        let watchers = self.watchers(&schedule);
        let named: Vec<_> = watchers.iter().map(|(name, watcher)| (name.as_str(), watcher)).collect();
        let (queue, timers) = self.mail_of(&image);
        self.store.restore(&image.store, &types, &named, || {
            let post = &mut *self.post.lock();
            (post.queue, post.timers, post.unloaded) = (queue, timers, image.unloaded.clone());
            post.approved.extend(image.state.approved.iter().chain(&plan.losses).cloned());
            post.switches.clear();
            post.releases += 1;
            self.take_time_of(&image);
        });
        self.take_conduct_of(&image.state);
        self.set_first_resources(|index| !types.iter().any(|binding: &Binding| binding.index() == index));
        self.inherit(image.prefabs.clone());
        self.follow_prefabs(&image);
        Ok(plan)
    }

    /// Sets the clock to an image's.
    pub fn take_time_of(&self, image: &Image) {
        let State { tick, dt, elapsed, .. } = image.state;
        *self.clock.lock() = Clock { tick, dt, elapsed };
    }

    /// Gives the systems in the schedule what was kept for them.
    pub(crate) fn wake_systems(&self) {
        let (schedule, dormant) = (self.schedule.lock().clone(), &mut *self.dormant.lock());
        for (name, woken) in dormant.extract_if(.., |name, _| schedule.find(name).is_some()) {
            schedule
                .find(&name)
                .zip(woken.state)
                .into_iter()
                .for_each(|(system, state)| system.set_state(&state));
        }
    }

    fn take_conduct_of(&self, state: &State) {
        *self.ledger.lock() = state.ledger.clone();
        self.conduct.set_mutes(&state.mutes);
        for (_, standing) in self.roster.lock().all() {
            let member = state.modules.get(standing.id).cloned().unwrap_or_default();
            standing.has_begun.store(member.has_begun, Ordering::Relaxed);
            // Another version starts afresh, as it does after a reload.
            let is_same = *standing.release.lock() == member.release;
            standing.is_quarantined.store(member.is_quarantined && is_same, Ordering::Relaxed);
            standing.record.lock().strikes = member.strikes.into_iter().filter(|_| is_same).collect();
            if !is_same {
                self.conduct.unmute(|id, _| id == standing.id);
            }
        }
    }

    fn mail_of(&self, image: &Image) -> (Queue, Timers) {
        let (mut queue, mut timers) = (Queue::default(), Timers::default());
        image.state.timers.iter().for_each(|(id, sender, timer)| timers.start(*sender, *id, timer.clone()));
        let heirs: HashMap<_, _> =
            self.listeners.iter().zip(0..).map(|(it, at)| (&it.function.name, at)).collect();
        for (lane @ Lane(..), waiting) in image.state.queue.iter().cloned() {
            let parcel = match waiting {
                Waiting::Event(letter) => Parcel::Event(letter),
                Waiting::Timer(id) => {
                    timers.note_queued(id);
                    Parcel::Timer(id)
                }
                Waiting::Changes { listener, trail, mut batches, uncut } => {
                    let (audience, seen) = (&image.state.listeners[listener], &image.seen[listener]);
                    let Some(&listener) = heirs.get(&audience.name) else { continue };
                    let heir = &self.listeners[listener];
                    if !heir.component.binding().schema().name.eq_ignore_ascii_case(&seen.name) {
                        continue;
                    }
                    batches
                        .iter_mut()
                        .for_each(|(count, bytes)| reshape((*count, bytes), (seen, audience.version), heir));
                    match (uncut, batches.len()) {
                        (None, 1) => batches.pop().map(|(count, bytes)| Parcel::Changes {
                            listener,
                            count,
                            bytes,
                            trail,
                        }),
                        _ => None,
                    }
                    .unwrap_or_else(|| {
                        let (fuel, size) = uncut.unwrap_or_default();
                        Parcel::Diff { listener, news: News::Restored { batches, fuel, size }, trail }
                    })
                }
            };
            queue.push(lane, parcel);
        }
        queue.unpark();
        (queue, timers)
    }
}

impl System {
    fn set_state(&self, state: &SystemState) {
        self.is_on.store(state.switched.unwrap_or(!self.options.starts_off), Ordering::Relaxed);
        self.is_overdue.store(state.is_overdue, Ordering::Relaxed);
        self.record.lock().owed = state.owed;
    }
}

impl Image {
    /// Gives a new world the image's modules, streams of ids and types, before any module is linked. They are then
    /// numbered as they were, and those whose modules are missing have a place.
    pub(crate) fn furnish(&self, core: &crate::Core, types: &mut crate::types::Types) {
        let roster = &mut *core.roster.lock();
        for member in &self.state.modules {
            *roster.standing(&member.name).release.lock() = member.release.clone();
        }
        roster.reserve_streams(&core.store, &self.streams);
        let ranks = self.ranks.iter().copied().chain(std::iter::repeat(u32::MAX));
        let components = self.store.types.iter().cloned().zip(ranks).skip(BUILT_IN);
        types.keep(&core.store, components.chain(self.events.iter().map(|it| (it.clone(), 0))));
    }
}
