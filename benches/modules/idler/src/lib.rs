//! A module with a system, a handler and a listener, none of which ever has anything to do.

use wardian_sdk::prelude::*;

#[derive(Component)]
pub struct Charge {
    pub left: f32,
}

#[derive(Event)]
pub struct Recharge;

fn drain(cx: &mut Cx, charged: Query<&mut Charge>) {
    let dt = cx.dt();
    charged.for_each(cx, |charge| charge.left -= dt);
}

fn recharge(cx: &mut Cx, event: On<Recharge>) -> Result<()> {
    cx.set(event.target(), Charge { left: 1.0 })
}

fn count(cx: &mut Cx, changes: &[Change<Charge>]) {
    cx.log(Level::Debug, changes.len());
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, drain).if_any();
    m.handler(recharge);
    m.listener(count);
});
