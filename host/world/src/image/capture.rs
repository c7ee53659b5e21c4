//! Taking an image of a running world.

use std::sync::atomic::Ordering;

use wardian_store::{self as store, Watcher};

use super::{Audience, Image, Member, State, SystemState, Waiting};
use crate::Runtime;
use crate::migration::version;
use crate::queue::{Lane, News, Parcel};
use crate::schedule::Schedule;
use crate::system::System;

impl Runtime {
    /// The whole world as it is now. It can be restored exactly only if no tick is running.
    pub fn image(&self) -> Image {
        let (types, schedule) = (self.types.stored(), self.schedule.lock().clone());
        let watchers = self.watchers(&schedule);
        let named: Vec<_> = watchers.iter().map(|(name, watcher)| (name.as_str(), watcher)).collect();
        let (store, (queue, timers, switches, approved, unloaded)) = self.store.image(&types, &named, || {
            let post = self.post.lock();
            let timers = post.timers.by_id.iter().map(|(id, (sender, timer))| (*id, *sender, timer.clone()));
            (
                post.queue.all(),
                timers.collect(),
                post.switches.clone(),
                post.approved.clone(),
                post.unloaded.clone(),
            )
        });

        let state_of = |system: &System| {
            let is_on = switches.get(system.name()).copied().unwrap_or(system.is_on.load(Ordering::Relaxed));
            let state = SystemState {
                switched: (is_on == system.options.starts_off).then_some(is_on),
                is_overdue: system.is_overdue.load(Ordering::Relaxed),
                owed: system.record.lock().owed,
                ..SystemState::default()
            };
            let (name, is_added) = (|| system.name().into(), system.added.is_some());
            (state != SystemState::default()).then(|| SystemState { name: name(), is_added, ..state })
        };
        let mut systems: Vec<_> = schedule.declared.iter().filter_map(|system| state_of(system)).collect();
        systems.extend(self.dormant.lock().values().filter_map(|dormant| dormant.state.clone()));
        systems.sort_by(|a, b| a.name.cmp(&b.name));

        let mut image = self.image_around(store);
        (image.unloaded, image.ranks) = (unloaded, types.iter().map(store::Binding::rank).collect());
        image.streams = self.roster.lock().streams_in_use();
        queue.into_iter().for_each(|(lane, parcel)| self.enqueue(&mut image, lane, parcel));
        let (mutes, ledger) = (self.conduct.mutes(), self.ledger.lock().clone());
        image.state = State { systems, timers, mutes, ledger, approved, ..image.state };
        image
    }

    /// Some of the store, with the types, prefabs, modules and time that give it a meaning.
    pub(super) fn image_around(&self, store: store::Image) -> Image {
        let standings = self.roster.lock().all();
        let member = |(name, standing): (String, std::sync::Arc<crate::roster::Standing>)| Member {
            name,
            release: standing.release.lock().clone(),
            is_loaded: self.module(standing.id).is_some(),
            has_begun: standing.has_begun.load(Ordering::Relaxed),
            is_quarantined: standing.is_quarantined.load(Ordering::Relaxed),
            strikes: standing.record.lock().strikes.iter().copied().collect(),
        };
        let (clock, modules) = (self.clock(), standings.into_iter().map(member).collect());
        let state = State {
            seed: self.seed,
            tick: clock.tick,
            dt: clock.dt,
            elapsed: clock.elapsed,
            modules,
            ..State::default()
        };
        Image {
            store,
            events: self.types.events.clone(),
            prefabs: self.baselines(),
            state,
            ..Image::default()
        }
    }

    /// Those of the systems, running or dormant, by their names.
    pub(super) fn watchers(&self, schedule: &Schedule) -> Vec<(String, Watcher)> {
        let running =
            schedule.declared.iter().filter_map(|it| Some((it.name().into(), it.function.watcher.clone()?)));
        let dormant = self.dormant.lock();
        running
            .chain(dormant.iter().filter_map(|(name, it)| Some((name.clone(), it.watcher.clone()?))))
            .collect()
    }

    fn enqueue(&self, image: &mut Image, lane: Lane, parcel: Parcel) {
        let (listener, trail, batches, uncut) = match parcel {
            Parcel::Event(letter) => return image.state.queue.push((lane, Waiting::Event(letter))),
            Parcel::Timer(id) => return image.state.queue.push((lane, Waiting::Timer(id))),
            Parcel::Changes { listener, count, bytes, trail } => {
                (listener, trail, vec![(count, bytes)], None)
            }
            Parcel::Diff { listener, ref news, trail } => {
                let (batches, fuel) = self.listeners[listener].cut(news);
                (listener, trail, batches, Some((fuel, News::size(news))))
            }
        };
        let (listener, known) = (&self.listeners[listener], &mut image.state.listeners);
        let (name, binding) = (&listener.function.name, listener.component.binding());
        let listener = known.iter().position(|other| other.name == *name).unwrap_or_else(|| {
            known.push(Audience { name: name.clone(), version: version(binding.schema()).unwrap_or(1) });
            image.seen.push(binding.view().seen().clone());
            known.len() - 1
        });
        image.state.queue.push((lane, Waiting::Changes { listener, trail, batches, uncut }));
    }
}
