//! Wardian's side of the `changed` rows.

use wardian_sdk::prelude::*;

#[derive(Component)]
pub struct Position {
    pub value: [f32; 3],
}

/// Of all the positions that have been visited.
#[derive(Resource)]
pub struct Tally {
    pub count: u64,
    pub sum: [f64; 3],
}

impl Tally {
    /// The work on one entity. The native peer calls it too.
    #[inline]
    pub fn add(&mut self, position: &[f32; 3]) {
        self.count += 1;
        for (sum, coordinate) in self.sum.iter_mut().zip(position) {
            *sum += f64::from(*coordinate);
        }
    }
}

fn visit(cx: &mut Cx, moved: Query<&Position, Changed<Position>>) {
    let mut tally = cx.resource::<Tally>();
    moved.for_each(cx, |position| tally.add(&position.value));
    *cx.resource_mut() = tally;
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, visit);
});
