from wardian import Cx, Mut, Query, component, f32, system


@component
class Position:
    value: tuple[f32, f32, f32]


@component
class Velocity:
    value: tuple[f32, f32, f32]


@system
def advance_all(cx: Cx, bodies: Query[Mut[Position], Velocity]) -> None:
    dt = cx.dt
    for position, velocity in bodies:
        (x, y, z), (dx, dy, dz) = position.value, velocity.value
        position.value = (x + dx * dt, y + dy * dt, z + dz * dt)
