//! Entities that have a position and a velocity, in each engine. A row says how they change.

pub mod in_bevy;
pub mod in_hecs;
pub mod in_hecs_file;
mod in_luau;
pub mod in_wardian;

use bevy_ecs::component::{Component, Mutable};
use wardian::Module;
use wardian_sdk::internal::abi::split_mix;

pub use in_bevy::bevy;
pub use in_hecs::hecs;
pub use in_luau::{luau, luau_objects};
pub use in_wardian::wardian;

/// A system that changes one of a body's vectors by the other.
pub trait Motion: 'static {
    /// The wasm module that has the system.
    const MODULE: &str;
    /// Defines `tick(dt)` over the arrays in `columns.luau`.
    const LUAU: &str;
    /// Defines `tick(dt)` over the tables in `objects.luau`.
    const LUAU_OBJECTS: &str;

    type Written: Vector;
    type Read: Vector;

    fn apply(written: &mut [f32; 3], read: &[f32; 3], dt: f32);
}

/// A component of three floats, such as [`Position`].
pub trait Vector: Component<Mutability = Mutable> {
    fn get(&self) -> &[f32; 3];
    fn get_mut(&mut self) -> &mut [f32; 3];
}

macro_rules! vectors {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Component, wardian_sdk::Component, serde::Serialize, serde::Deserialize)]
        pub struct $name {
            pub value: [f32; 3],
        }

        impl Vector for $name {
            #[inline]
            fn get(&self) -> &[f32; 3] {
                &self.value
            }

            #[inline]
            fn get_mut(&mut self) -> &mut [f32; 3] {
                &mut self.value
            }
        }
    )*};
}

vectors!(Position Velocity);

// No system uses these. They give an entity its shape and its weight.
vectors!(Spin Scale Colour Force Extent Glow);

/// Declares the components that no module does.
pub fn declare_extras(game: &mut Module) {
    game.declare::<Spin>().declare::<Scale>().declare::<Colour>();
    game.declare::<Force>().declare::<Extent>().declare::<Glow>();
}

/// The same scattered bodies for every engine.
pub fn scattered(count: usize) -> impl Iterator<Item = (Position, Velocity)> {
    (0..count as u64).map(|body| {
        let signed_unit = |draw| (split_mix(body, draw) >> 40) as f32 / (1 << 23) as f32 - 1.0;
        let position = Position { value: [0, 1, 2].map(|draw| 100.0 * signed_unit(draw)) };
        (position, Velocity { value: [3, 4, 5].map(|draw| 10.0 * signed_unit(draw)) })
    })
}

/// One body's part of a side's state.
fn numbers(position: &Position, velocity: &Velocity) -> impl Iterator<Item = f64> + use<> {
    position.value.into_iter().chain(velocity.value).map(f64::from)
}
