use wardian_sdk::prelude::*;

/// How much light a lamp has left.
#[derive(Component)]
pub struct Oil {
    #[wardian(default = 60.0)]
    pub seconds: f32,
}

/// Adds oil to its target.
#[derive(Event)]
pub struct Refill {
    pub seconds: f32,
}

fn burn(cx: &mut Cx, lamps: Query<&mut Oil>) {
    let dt = cx.dt();
    lamps.for_each(cx, |oil| oil.seconds = (oil.seconds - dt).max(0.0));
}

fn refill(cx: &mut Cx, event: On<Refill, With<Oil>>) -> Result<()> {
    cx.get_mut::<Oil>(event.target())?.seconds += event.seconds;
    Ok(())
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, burn);
    m.handler(refill);
});
