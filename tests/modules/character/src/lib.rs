//! Gives life to two of the components in Terasology's prefabs, with only the fields that it needs.

use wardian_sdk::prelude::*;

#[derive(Component)]
#[wardian(public = "write")]
pub struct CharacterMovement {
    #[wardian(default = 1.0)]
    pub speed_multiplier: f32,
    pub jump_speed: f32,
    /// How far the character has got. No prefab sets it.
    pub travelled: [f32; 2],
}

#[derive(Component)]
#[wardian(public = "write")]
pub struct BlockDamageModifier {
    pub impulse_power: f32,
}

/// Asks a kind of damage how hard it pushes.
#[derive(Event)]
#[wardian(public = "send")]
pub struct AskImpulse {
    pub power: f32,
}

fn leap(cx: &mut Cx, characters: Query<&mut CharacterMovement>) {
    let dt = cx.dt();
    characters.for_each(cx, |movement| {
        movement.travelled[0] += movement.speed_multiplier * dt;
        movement.travelled[1] += movement.jump_speed * dt;
    });
}

fn tell_impulse(cx: &mut Cx, mut question: On<AskImpulse, With<BlockDamageModifier>>) {
    question.power = cx.get::<BlockDamageModifier>(question.target()).unwrap_or_default().impulse_power;
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, leap);
    m.handler(tell_impulse);
});
