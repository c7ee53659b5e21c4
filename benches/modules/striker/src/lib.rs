//! Wardian's side of the `event` row.

use wardian_sdk::prelude::*;

#[derive(Component)]
pub struct Health {
    pub points: f32,
}

#[derive(Event)]
pub struct Strike {
    pub amount: f32,
}

fn hurt(cx: &mut Cx, strike: On<Strike, With<Health>>) -> Result<()> {
    cx.get_mut::<Health>(strike.target())?.points -= strike.amount;
    Ok(())
}

wardian_sdk::module!(|m| {
    m.handler(hurt);
});
