//! A food chain. This module knows no species: each is a prefab made of these components.

mod breeding;
mod deps;
mod energy;
mod grazing;
mod grid;
mod habitat;
mod hunting;
mod roaming;

pub use breeding::Breeder;
pub use energy::Energy;
pub use grazing::{Grazer, Plant};
pub use habitat::{Habitat, Population};
pub use hunting::{Predator, Prey};
pub use roaming::Roamer;
use wardian_sdk::prelude::*;

wardian_sdk::module!(|m| {
    m.system(Stage::Init, habitat::stock);
    // Animals choose their way early, so that `motion` takes them there in the same tick.
    m.system(Stage::Early, roaming::roam).per_row();
    m.system(Stage::Early, hunting::hunt).after("roam").if_any();
    // It has nothing in common with `motion`, so the two can run side by side.
    m.system(Stage::Update, energy::metabolize).per_row();
    m.system(Stage::Late, grazing::graze).if_any();
    m.system(Stage::Late, breeding::breed).after("graze").if_any();
    m.handler(hunting::devour);
});
