from typing import Annotated

from wardian import Cx, Mut, On, Query, With, component, event, f32, handler, system


@component
class Oil:
    """How much light a lamp has left."""

    seconds: f32 = 60.0


@event
class Refill:
    """Adds oil to its target."""

    seconds: f32 = 0.0


@system
def burn(cx: Cx, lamps: Query[Mut[Oil]]) -> None:
    for oil in lamps:
        oil.seconds = max(oil.seconds - cx.dt, 0.0)


@handler
def refill(cx: Cx, on: Annotated[On[Refill], With(Oil)]) -> None:
    with cx.edit(on.target, Oil) as oil:
        oil.seconds += on.event.seconds
