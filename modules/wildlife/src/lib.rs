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
    m.system(Stage::Early, roaming::roam);
    m.system(Stage::Early, hunting::hunt).after("roam");
    m.system(Stage::Late, grazing::graze);
    m.system(Stage::Late, energy::metabolize).after("graze");
    m.system(Stage::Late, breeding::breed).after("metabolize");
    m.handler(hunting::devour);
});
