//! Code that follows each entity with a component through its life.

use crate::{
    Change, ChangeKind, Commands, Component, Cx, Entity, Module, Place, Query, Result, RowState, StateOf,
    SystemOptions,
};

/// A component with code of its own. [`Module::behaviour`] makes a listener of `start` and `stop`,
/// and a system of `update`, so each of those handles many entities in one transaction.
#[allow(unused_variables)]
pub trait Behaviour: Component + Clone {
    /// Runs at the end of the stage in which an entity gained the component.
    fn start(&mut self, cx: &mut Cx, entity: Entity) -> Result<()> {
        Ok(())
    }

    /// Runs in each tick while the component is enabled, from the system's second sight of it on.
    /// That keeps it behind `start`.
    fn update(&mut self, commands: &mut Commands, entity: Entity, dt: f32) {}

    /// Runs with the last value, at the end of the stage in which the entity lost it or was despawned.
    fn stop(self, cx: &mut Cx, entity: Entity) -> Result<()> {
        Ok(())
    }
}

impl Module {
    /// Adds a system that is named after `B`, and a listener called `B_life`.
    pub fn behaviour<B: Behaviour>(&mut self, place: impl Into<Place>) -> SystemOptions<'_> {
        let name = B::NAME.replace(':', "_");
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

fn start_and_stop<B: Behaviour>(cx: &mut Cx, changes: &[Change<B>]) -> Result<()> {
    for Change { entity, before, after, .. } in changes.iter().cloned() {
        if let Some(first) = after {
            // One that is gone already starts all the same, since it is about to stop.
            let mut behaviour = cx.get(entity).unwrap_or(first);
            behaviour.start(cx, entity)?;
            if cx.has::<B>(entity) {
                cx.set(entity, behaviour)?;
            }
        } else if let Some(last) = before {
            last.stop(cx, entity)?;
        }
    }
    Ok(())
}
