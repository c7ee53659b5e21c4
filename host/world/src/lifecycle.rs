//! Telling listeners what commits have done to their components.

use std::sync::Arc;

use wardian_abi::{Change, Level};
use wardian_store::Diff;

use crate::cost;
use crate::module::Function;
use crate::post::Post;
use crate::queue::Parcel;
use crate::{Attempt, ComponentType, Context, LogLine, Runtime};

const BATCH_CHANGES: usize = 4096;
const BATCH_BYTES: usize = 512 << 10;

pub(crate) struct Listener {
    pub function: Function,
    pub component: ComponentType,
    /// The bits of the kinds of change that it wants.
    pub kinds: u32,
}

impl Listener {
    /// Cuts a commit's changes into batches. Also gives the fuel that this is worth.
    pub fn unpack(&self, listener: usize, diff: &Diff, with_sector: bool) -> (Vec<Parcel>, u64) {
        let (binding, mut batches) = (self.component.binding(), Vec::<(usize, Vec<u8>)>::new());
        diff.for_each(self.kinds, |entity, kind, rows| {
            let batch = match batches.last_mut() {
                Some(last) if last.0 < BATCH_CHANGES && last.1.len() < BATCH_BYTES => last,
                _ => batches.push_mut(Default::default()),
            };
            // A value that is too large to convert is left out, and its change is still told.
            let seen = rows.map(|row| binding.view().read(row?).ok());
            let rows = seen.each_ref().map(Option::as_deref);
            Change { entity: entity.0, kind, rows, with_sector }.put(&mut batch.1);
            batch.0 += 1;
        });
        let changes: usize = batches.iter().map(|(count, _)| count).sum();
        let fuel = cost::bytes(diff.size()) + changes as u64 * (cost::VISIT + 2 * cost::conversion(binding));
        (batches.into_iter().map(|(count, bytes)| Parcel::Changes { listener, count, bytes }).collect(), fuel)
    }
}

impl Runtime {
    /// Queues a commit's changes at each listener's cost. The committer cannot be refused, so one that
    /// has no room misses them.
    pub(crate) fn announce(&self, post: &mut Post, diff: Diff, with_sector: bool) {
        let (diff, all) = (Arc::new(diff), &self.listeners);
        let component = |listener: &Listener| listener.component.binding().index();
        let first = all.partition_point(|listener| component(listener) < diff.component());
        let listeners =
            (first..).zip(&all[first..]).take_while(|(_, one)| component(one) == diff.component());
        for (listener, Listener { function, .. }) in
            listeners.filter(|(_, one)| one.kinds & diff.kinds() != 0)
        {
            let parcel = Parcel::Diff { listener, diff: diff.clone(), with_sector };
            match post.make_room(Some(function.module), parcel.weight(), &self.limits) {
                Ok(()) => post.queue.push(Some(function.module), parcel),
                Err(why) => self.journal.lock().log(function.module, self.limits.log, || LogLine {
                    module: self.modules[function.module].manifest.name.clone(),
                    level: Level::Error,
                    message: format!("`{}` has fallen behind, and misses some changes: {why}", function.name),
                }),
            }
        }
    }

    /// Returns the fuel that it took.
    pub(crate) fn tell_listener(
        &self,
        listener: usize,
        count: usize,
        changes: &[u8],
        context: Context,
    ) -> u64 {
        let function = &self.listeners[listener].function;
        let run = |attempt: &mut Attempt| {
            attempt.origin = Some(function.module);
            self.run(attempt, function, context, |call| {
                call.earn(count as u64);
                function.code.run_listener(call, function.index, changes)
            });
        };
        self.until_committed(run)
            .map_err(|why| self.report_lost_commit(function, &why))
            .map_or(0, |((), fuel)| fuel)
    }
}
