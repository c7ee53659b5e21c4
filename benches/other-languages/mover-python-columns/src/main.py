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
    for batch in bodies.batches():
        for positions, velocities in zip(batch[Position].value, batch[Velocity].value, strict=True):
            for row, velocity in enumerate(velocities):
                positions[row] += velocity * dt
