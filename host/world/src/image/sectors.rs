//! Taking sectors out of a world, each with its entities' timers and events, and putting them into one.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};
use wardian_store::Sector;

use super::{Image, Member, State, Unloaded, Waiting};
use crate::built_in::BUILT_IN;
use crate::content::Problem;
use crate::queue::{Lane, Letter, Parcel, Sender, Traffic};
use crate::timers::now;
use crate::trail::Trail;
use crate::{Plan, Runtime};

impl Image {
    /// An image for each sector that has an entity. That under `None` has the resources, the time, and the
    /// events and timers that are for no entity here. The others' timers count from 0.
    pub fn split(&self) -> BTreeMap<Option<Sector>, Self> {
        let mut pages = BTreeMap::from([(None, Vec::new())]);
        for (index, page) in self.store.pages.iter().enumerate() {
            pages.entry((!page.is_world()).then_some(page.sector)).or_default().push(index);
        }
        let part = |(sector, pages): (Option<Sector>, Vec<usize>)| {
            let named = |it: &Member| Member {
                name: it.name.clone(),
                has_begun: it.has_begun && sector.is_none(),
                ..Member::default()
            };
            let mut state =
                State { modules: self.state.modules.iter().map(named).collect(), ..State::default() };
            if sector.is_none() {
                (state.tick, state.dt, state.elapsed) = (self.state.tick, self.state.dt, self.state.elapsed);
            }
            let store = self.store.extract(pages, 0..BUILT_IN);
            (sector, Self { store, prefabs: self.prefabs.clone(), state, ..Self::default() })
        };
        let mut parts: BTreeMap<_, _> = pages.into_iter().map(part).collect();

        let queued = || {
            self.state.queue.iter().filter_map(|(lane, it)| {
                if let Waiting::Event(letter) = it { Some((*lane, letter)) } else { None }
            })
        };
        let letters =
            queued().map(|(_, letter)| letter).chain(self.state.timers.iter().map(|(.., it)| &it.letter));
        let mut homes: FxHashMap<_, _> = letters.map(|letter| (letter.target, None)).collect();
        for row in self.entities().take(if homes.is_empty() { 0 } else { usize::MAX }) {
            homes.entry(row.entity().0).and_modify(|home| *home = Some(row.sector()));
        }
        for (lane, letter) in queued() {
            let part = parts.entry(homes[&letter.target]).or_default();
            let letter = part.taking(letter, self);
            part.state.queue.push((lane, Waiting::Event(letter)));
        }
        for (id, sender, timer) in &self.state.timers {
            let part = parts.entry(homes[&timer.letter.target]).or_default();
            let due = (timer.due - self.state.seconds()).max(0.0) + part.state.seconds();
            let timer =
                crate::timers::Timer { due, period: timer.period, letter: part.taking(&timer.letter, self) };
            part.state.timers.push((*id, *sender, timer));
        }
        parts
    }

    /// A letter of another image, under this one's number for its event.
    fn taking(&mut self, letter: &Letter, from: &Self) -> Letter {
        let schema = &from.events[letter.event];
        let known = self.events.iter().position(|other| std::sync::Arc::ptr_eq(other, schema));
        self.events.extend(known.is_none().then(|| schema.clone()));
        Letter { event: known.unwrap_or(self.events.len() - 1), ..letter.clone() }
    }

    /// Forgets its events and timers, and which modules have begun.
    pub fn keep_only_values(&mut self) {
        (self.state.queue, self.state.timers, self.state.modules) = Default::default();
    }
}

impl Runtime {
    /// Takes the entities of the chosen sectors out of the world in one commit, with the timers and events that
    /// are for them.
    pub fn evict(&self, is_chosen: impl Fn(Sector) -> bool) -> Image {
        let (store, queue, timers) = self.store.evict(&self.types.stored(), is_chosen, |store, diffs| {
            let post = &mut *self.post.lock();
            let has_mail = post.queue.len() + post.timers.by_id.len() > 0;
            let gone: FxHashSet<_> =
                store.rows().take_while(|_| has_mail).map(|row| row.entity().0).collect();
            let theirs =
                post.timers.by_id.iter().filter(|(_, (_, timer))| gone.contains(&timer.letter.target));
            let ids: Vec<_> = theirs.map(|(id, _)| *id).collect();
            let queue = post.queue.extract(|parcel| match parcel {
                Parcel::Event(letter) => gone.contains(&letter.target),
                Parcel::Timer(id) => ids.binary_search(id).is_ok(),
                _ => false,
            });
            let timers = ids
                .iter()
                .filter_map(|id| post.timers.cancel(None, *id).map(|(sender, it)| (*id, sender, it)));
            let timers = timers.collect();
            post.releases += 1;
            diffs.into_iter().for_each(|diff| self.announce(post, diff, (Trail::default(), true)));
            (store, queue, timers)
        });
        let mut image = self.image_around(store);
        let letters = queue
            .into_iter()
            .filter_map(|(lane, parcel)| Some((lane, Waiting::Event(parcel.letter()?.clone()))));
        (image.state.queue, image.state.timers) = (letters.collect(), timers);
        image
    }

    /// Takes everything out of the world for good, but its resources. No module counts as having begun.
    pub fn forget_all(&self) {
        self.evict(|_| true);
        let mut post = self.post.lock();
        post.queue.extract(|parcel| matches!(parcel, Parcel::Event(_) | Parcel::Timer(_)));
        post.timers = Default::default();
        drop(post);
        self.roster
            .lock()
            .all()
            .iter()
            .for_each(|(_, standing)| standing.has_begun.store(false, Ordering::Relaxed));
    }

    /// Adds one part of a [split](Image::split) image to the world, in one commit. After an error nothing has changed.
    pub fn admit(&self, mut image: Image, accepts_losses: bool) -> Result<Plan, Vec<Problem>> {
        let (types, plan) = self.adopt(&mut image, accepts_losses)?;
        let standings: Vec<_> =
            image.state.modules.iter().map(|it| self.roster.lock().standing(&it.name)).collect();
        let id = |theirs: usize| standings.get(theirs).map(|standing| standing.id);
        for letter in image.state.letters_mut() {
            letter.origin = crate::Origin {
                sender: letter.origin.sender.and_then(id),
                trail: letter.origin.trail.renumbered(id),
            };
        }
        let (ours, start) = (|sender: Sender| sender.and_then(id), now(self.clock()) - image.state.seconds());
        let admitted = self.store.admit(&image.store, &types, |diffs| {
            let post = &mut *self.post.lock();
            post.releases += 1;
            diffs.into_iter().for_each(|diff| self.announce(post, diff, (Trail::default(), true)));
            for (Lane(sender, traffic), waiting) in std::mem::take(&mut image.state.queue) {
                let Waiting::Event(letter) = waiting else { continue };
                let traffic = if traffic == Traffic::Late { traffic } else { Traffic::Sent };
                post.queue.push(Lane(ours(sender), traffic), Parcel::Event(letter));
            }
            for (id, sender, mut timer) in std::mem::take(&mut image.state.timers) {
                timer.due = (timer.due + start).max(0.0);
                post.timers.start(ours(sender), id, timer);
            }
        });
        admitted.map_err(|why| vec![Problem::error("save", why.to_string())])?;
        for (member, standing) in image.state.modules.iter().zip(&standings) {
            standing.has_begun.fetch_or(member.has_begun, Ordering::Relaxed);
        }
        self.inherit(image.prefabs.clone());
        self.follow_prefabs(&image);
        Ok(plan)
    }

    /// Calls `change` on the list of the sectors in storage.
    pub fn with_unloaded<T>(&self, change: impl FnOnce(&mut Vec<Unloaded>) -> T) -> T {
        change(&mut self.post.lock().unloaded)
    }
}
