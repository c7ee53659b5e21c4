//! Uses each of the store's features as a module does.

pub mod probes;

use wardian_sdk::prelude::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(attribute("item-differentiating"))]
pub struct Rank {
    #[wardian(index, default = 1, attribute("unit" = "stars"))]
    pub level: i32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct King {
    #[wardian(index)]
    pub realm: u8,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Bag {
    pub items: Vec<Owned>,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub to: Entity,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Scroll {
    pub ink: Bytes,
    pub lines: Vec<String>,
}

/// Has `promote` add this to the entity's rank in each tick.
#[derive(Component, Clone, Copy)]
pub struct Favour {
    pub levels: i32,
}

#[derive(Resource, Clone, Debug, PartialEq)]
pub struct Weather {
    #[wardian(default = 0.5)]
    pub rain: f32,
    /// Makes `watch` trap, once it has looked.
    pub storm: bool,
    pub vane: Owned,
}

/// What `watch` saw of ranks in its last run.
#[derive(Resource, Clone, Debug, PartialEq)]
pub struct Seen {
    pub added: Vec<Entity>,
    pub changed: Vec<Entity>,
    pub removed: Vec<Entity>,
    /// Each row's `RowState`, as a number.
    pub states: Map<Entity, u8>,
}

/// Runs the probe at this place in [`probes::ALL`].
#[derive(Event)]
pub struct Probe {
    pub number: u32,
}

/// Has its target take an item, whoever has it.
#[derive(Event)]
pub struct Grab {
    pub item: Entity,
    pub is_taken: bool,
}

/// Each handler that hears it adds a letter.
#[derive(Event)]
pub struct Roll {
    pub call: String,
}

fn watch(
    cx: &mut Cx,
    added: Query<Entity, Added<Rank>>,
    changed: Query<Entity, Changed<Rank>>,
    removed: Query<Entity, Removed<Rank>>,
    states: Query<(Entity, StateOf<Rank>)>,
) {
    let states = states.to_vec(cx).into_iter().map(|(entity, state)| (entity, state as u8)).collect();
    let (added, changed, removed) = (added.to_vec(cx), changed.to_vec(cx), removed.to_vec(cx));
    *cx.resource_mut() = Seen { added, changed, removed, states };
    assert!(!cx.resource::<Weather>().storm, "a storm");
}

fn promote(cx: &mut Cx, favoured: Query<(&mut Rank, &Favour)>) {
    favoured.for_each(cx, |(rank, favour)| rank.level += favour.levels);
}

fn grab(cx: &mut Cx, mut grab: On<Grab, With<Bag>>) -> Result<()> {
    grab.is_taken = true;
    cx.get_mut::<Bag>(grab.target())?.items.push(Owned(grab.item));
    Ok(())
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, watch).before("promote");
    m.system(Stage::Update, promote);
    m.handler(probes::run);
    m.handler(grab);
    m.handler(|_: &mut Cx, mut roll: On<Roll, With<Rank>>| roll.call.push('w'));
    m.handler(|_: &mut Cx, mut roll: On<Roll, Without<Rank>>| roll.call.push('o'));
    m.handler(|_: &mut Cx, mut roll: On<Roll, (With<Rank>, EvenDisabled<Rank>)>| roll.call.push('e'));
});
