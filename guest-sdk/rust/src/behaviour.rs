//! Code that follows each entity with a component through its life.

use crate::data::put_row;
use crate::{
    Change, ChangeKind, Commands, Component, Cx, Entity, Level, Module, Place, Query, Result, RowState,
    StateOf, SystemOptions,
};

/// A component with code of its own. [`Module::behaviour`] makes a listener of `start` and `stop`,
/// and a system of `update`, so each of those handles many entities in one transaction. An error
/// from one is only logged, and what it had done by then stands. A panic undoes them all.
#[allow(unused_variables)]
pub trait Behaviour: Component + Clone {
    /// Runs at the end of the stage in which an entity gained the component.
    fn start(&mut self, cx: &mut Cx, entity: Entity) -> Result<()> {
        Ok(())
    }

    /// Runs in each tick while the component is enabled, from the system's second sight of it on.
    /// That keeps it behind `start`, unless the tick's deliveries are over their budget.
    fn update(&mut self, commands: &mut Commands, entity: Entity, dt: f32) {}

    /// Runs with the last value, at the end of the stage in which the entity lost it or was despawned.
    fn stop(self, cx: &mut Cx, entity: Entity) -> Result<()> {
        Ok(())
    }
}

impl Module {
    /// Adds a system that is named after `B`, and a listener called `B_life`. The options are the
    /// system's, but `runs_on` holds for both.
    pub fn behaviour<B: Behaviour>(&mut self, place: impl Into<Place>) -> SystemOptions<'_> {
        let name = B::NAME.replace(':', "_");
        self.begin_behaviour();
        self.listener(start_and_stop::<B>)
            .only(&[ChangeKind::Added, ChangeKind::Removed])
            .name(&format!("{name}_life"));
        self.system(place, update::<B>).name(&name)
    }
}

fn update<B: Behaviour>(cx: &mut Cx, all: Query<(Entity, &mut B, StateOf<B>)>) {
    let dt = cx.dt();
    all.for_each_with(cx, |(entity, behaviour, state), commands| {
        if state != RowState::Added {
            behaviour.update(commands, entity, dt);
        }
    });
}

fn start_and_stop<B: Behaviour>(cx: &mut Cx, changes: &[Change<B>]) {
    for Change { entity, before, after, .. } in changes.iter().cloned() {
        let result = match (before, after) {
            (_, Some(first)) => start(cx, entity, first),
            (last, None) => last.map_or(Ok(()), |last| last.stop(cx, entity)),
        };
        if let Err(why) = result {
            cx.log(Level::Error, format_args!("the `{}` of entity {entity}: {why}", B::NAME));
        }
    }
}

fn start<B: Behaviour>(cx: &mut Cx, entity: Entity, first: B) -> Result<()> {
    // One that is gone already starts all the same, since it is about to stop.
    let (mut behaviour, mut before, mut after) = (cx.get(entity).unwrap_or(first), Vec::new(), Vec::new());
    put_row(&behaviour, &mut before);
    behaviour.start(cx, entity)?;
    put_row(&behaviour, &mut after);
    if before != after && cx.has::<B>(entity) { cx.set(entity, behaviour) } else { Ok(()) }
}
