//! Wardian's side of the `neighbours` row.

use wardian_sdk::prelude::*;

#[derive(Component)]
pub struct Position {
    pub value: [f32; 3],
}

#[derive(Component)]
pub struct Link {
    pub to: Entity,
}

/// The sum of all the heights that have been read.
#[derive(Resource)]
pub struct Total {
    pub height: f64,
}

fn follow(cx: &mut Cx, links: Query<&Link>) {
    let mut targets = Vec::new();
    links.for_each(cx, |link| targets.push(link.to));
    let positions = cx.get_many::<Position>(&targets);
    let height: f64 = positions.iter().flatten().map(|position| f64::from(position.value[1])).sum();
    cx.resource_mut::<Total>().height += height;
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, follow);
});
