//! Does a little of everything at random, and folds all that it sees into a resource. So a world that has lost
//! anything, be it a timer, a pending change or the order of its rows, comes to another hash.

use wardian_sdk::prelude::*;

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Mote {
    #[wardian(index, replicate)]
    pub number: u32,
    #[wardian(replicate)]
    pub label: String,
    pub secret: u64,
    pub friend: Entity,
    #[wardian(transient)]
    pub scratch: u32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(replicate)]
pub struct Glow {
    pub colour: [f32; 3],
}

#[derive(Component, Clone)]
pub struct Brood {
    pub young: Vec<Owned>,
}

#[derive(Resource, Clone)]
pub struct Diary {
    #[wardian(replicate)]
    pub sum: u64,
}

#[derive(Event, Clone, Debug, PartialEq)]
#[wardian(replicate)]
pub struct Nudge {
    pub force: u32,
}

/// What a replica asks for.
#[derive(Event, Clone, Debug, PartialEq)]
pub struct Wish {
    #[wardian(origin)]
    pub player: u64,
    pub number: u32,
}

fn note(cx: &mut Cx, numbers: impl IntoIterator<Item = u64>) {
    let diary = cx.resource_mut::<Diary>();
    diary.sum = numbers.into_iter().fold(diary.sum, |sum, number| sum.wrapping_mul(31).wrapping_add(number));
}

fn stir(cx: &mut Cx, motes: Query<Entity, With<Mote>>) -> Result<()> {
    let (all, mut rng, nest) = (motes.to_vec(cx), cx.rng(), cx.prefab("nest")?);
    note(cx, all.iter().map(|mote| mote.to_bits()));
    for _ in 0..6 {
        let mote = all.get(rng.below(all.len() as u32 + 1) as usize).copied().unwrap_or_default();
        let (sector, force) = (Sector(rng.below(3).into()), rng.below(100));
        let is_free = cx.exists(mote) && cx.owner_of(mote).is_none();
        match rng.below(if cx.exists(mote) { 14 } else { 2 }) {
            0 if all.len() < 150 => _ = cx.spawn_prefab_in(sector, nest)?,
            1 if all.len() < 150 => _ = cx.spawn_in(sector, Mote { friend: mote, ..Mote::default() })?,
            2 if all.len() < 150 => _ = cx.clone_entity(mote)?,
            3 | 4 if all.len() > 60 => cx.despawn(mote)?,
            5 if is_free => cx.move_to(mote, sector)?,
            6 => cx.set(mote, Glow { colour: [0.5, rng.range(0.0..1.0), f32::NAN] })?,
            7 if cx.has::<Glow>(mote) => cx.remove::<Glow>(mote)?,
            8 => cx.set_enabled::<Glow>(mote, rng.chance(0.5))?,
            9 => _ = cx.send_after(rng.range(0.0..2.0), mote, Nudge { force }),
            10 if force < 10 => _ = cx.send_every(0.7, mote, Nudge { force }),
            11 => cx.get_mut::<Mote>(mote)?.label = format!("mote {force}"),
            12 => cx.get_mut::<Mote>(mote)?.scratch += 1,
            _ => cx.send(mote, Nudge { force }),
        }
    }
    Ok(())
}

fn yield_to(cx: &mut Cx, nudge: On<Nudge, With<Mote>>) -> Result<()> {
    let secret = cx.rng().bits();
    let mote = cx.get_mut::<Mote>(nudge.target())?;
    (mote.number, mote.secret) = (nudge.force, secret);
    // This one is still queued when the tick ends.
    if nudge.force > 50 {
        cx.send(nudge.target(), Nudge { force: nudge.force - 10 });
    }
    let alike = cx.find(field!(Mote.number), nudge.force)?;
    note(cx, alike.iter().map(|mote| mote.to_bits()));
    Ok(())
}

fn review(cx: &mut Cx, changed: Query<Entity, Changed<Glow>>, gone: Query<Entity, Removed<Glow>>) {
    let seen = [changed.to_vec(cx), gone.to_vec(cx)].concat();
    note(cx, seen.iter().map(|mote| mote.to_bits()));
}

fn listen(cx: &mut Cx, changes: &[Change<Glow>]) {
    note(cx, changes.iter().map(|change| change.entity.to_bits() + change.kind as u64));
}

wardian_sdk::module!(|m| {
    m.declare::<Wish>();
    m.system(Stage::Update, stir);
    m.system(Stage::Early, review).every(7);
    m.handler(yield_to);
    m.listener(listen);
});
