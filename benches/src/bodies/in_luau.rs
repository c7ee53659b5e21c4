//! The bodies inside a sandboxed Luau VM, changed by natively compiled code.

use mlua::{Function, Lua, Vector};

use super::{Motion, Position, Velocity, numbers, scattered};
use crate::module::DT;
use crate::{Contender, Result, Side, sandboxed_luau};

/// Luau's numbers are doubles, so it rounds differently.
const TOLERANCE: f64 = 1e-3;

struct Bodies {
    _vm: Lua,
    count: usize,
    tick: Function,
    body: Function,
}

/// Luau at its fastest: an array of its built-in vectors for each component.
pub fn luau<M: Motion>(count: usize) -> Contender {
    let set_up = move || Bodies::new(include_str!("columns.luau"), M::LUAU, count);
    Contender::new("luau", set_up).tolerance(TOLERANCE)
}

/// Luau as scripts are often written: a table for each entity, and one for each of its components.
pub fn luau_objects<M: Motion>(count: usize) -> Contender {
    let set_up = move || Bodies::new(include_str!("objects.luau"), M::LUAU_OBJECTS, count);
    Contender::new("luau-objects", set_up).tolerance(TOLERANCE)
}

impl Bodies {
    fn new(storage: &str, system: &str, count: usize) -> Result<Self> {
        let vm = sandboxed_luau::vm()?;
        let source = format!("--!native\n{storage}\n{system}\nreturn spawn, body, tick");
        let (spawn, body, tick): (Function, _, _) = vm.load(source).call(())?;
        let vector = |[x, y, z]: [f32; 3]| Vector::new(x, y, z);
        for (position, velocity) in scattered(count) {
            spawn.call::<()>((vector(position.value), vector(velocity.value)))?;
        }
        Ok(Self { _vm: vm, count, tick, body })
    }
}

impl Side for Bodies {
    fn step(&mut self) -> Result {
        Ok(self.tick.call(DT)?)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let (array, mut state) = (|vector: Vector| [vector.x(), vector.y(), vector.z()], Vec::new());
        for index in 1..=self.count {
            let (position, velocity) = self.body.call(index)?;
            state.extend(numbers(&Position { value: array(position) }, &Velocity { value: array(velocity) }));
        }
        Ok(state)
    }
}
