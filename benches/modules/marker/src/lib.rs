//! Wardian's side of the `add-remove` row. Each system commits, so the component is really stored.

use wardian_sdk::prelude::*;

#[derive(Component)]
pub struct Position {
    pub value: [f32; 3],
}

#[derive(Component)]
pub struct Mark {
    pub height: f32,
}

/// The sum of all the marks that have been removed.
#[derive(Resource)]
pub struct Total {
    pub height: f64,
}

fn add(cx: &mut Cx, bodies: Query<(Entity, &Position), Without<Mark>>) {
    bodies.for_each_with(cx, |(entity, position), commands| {
        commands.add(entity, Mark { height: position.value[1] });
    });
}

fn remove(cx: &mut Cx, marked: Query<(Entity, &Mark)>) {
    let mut height = 0.0;
    marked.for_each_with(cx, |(entity, mark), commands| {
        height += f64::from(mark.height);
        commands.remove::<Mark>(entity);
    });
    cx.resource_mut::<Total>().height += height;
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, add).before("remove");
    m.system(Stage::Update, remove);
});
