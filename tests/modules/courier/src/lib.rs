//! Travellers that wander from sector to sector, each with a bag of items and a timer.

use wardian_sdk::prelude::*;

#[derive(Resource, Clone)]
pub struct Tour {
    /// How many `init` makes.
    pub travellers: u32,
    #[wardian(default = 3)]
    pub sectors: u32,
    /// A traveller's chance of moving in one tick.
    pub pace: f32,
    /// The bytes that each carries, which make a save take some time.
    pub ballast: u32,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Traveller {
    pub number: u32,
    pub hops: u32,
    pub chimes: u32,
    pub bag: Vec<Owned>,
    pub favourite: Entity,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Item {
    pub holder: Entity,
    pub ballast: Bytes,
}

#[derive(Event)]
pub struct Chime;

fn set_out(cx: &mut Cx) -> Result<()> {
    let (tour, mut rng) = (cx.resource::<Tour>(), cx.rng());
    for number in 0..tour.travellers {
        let holder = cx.spawn(Traveller { number, ..Traveller::default() })?;
        let ballast = Bytes((0..tour.ballast / 8).flat_map(|_| rng.bits().to_le_bytes()).collect());
        let bag = [cx.spawn(Item { holder, ballast })?, cx.spawn(Item { holder, ..Item::default() })?];
        cx.set(
            holder,
            Traveller { number, bag: bag.map(Owned).into(), favourite: bag[1], ..Traveller::default() },
        )?;
        cx.send_every(10.0 + rng.range(0.0..10.0), holder, Chime);
    }
    Ok(())
}

fn wander(cx: &mut Cx, travellers: Query<Entity, With<Traveller>>) -> Result<()> {
    let (tour, mut rng) = (cx.resource::<Tour>(), cx.rng());
    for traveller in travellers.to_vec(cx) {
        if rng.chance(tour.pace) {
            cx.get_mut::<Traveller>(traveller)?.hops += 1;
            cx.move_to(traveller, Sector(rng.below(tour.sectors).into()))?;
        }
    }
    Ok(())
}

fn hear(cx: &mut Cx, chime: On<Chime, With<Traveller>>) -> Result<()> {
    cx.get_mut::<Traveller>(chime.target())?.chimes += 1;
    Ok(())
}

wardian_sdk::module!(|m| {
    m.system(Stage::Init, set_out);
    m.system(Stage::Update, wander);
    m.handler(hear);
});
