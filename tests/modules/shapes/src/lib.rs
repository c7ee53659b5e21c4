//! Every field type and query term, so that both builds of the SDK are checked against the host.

use wardian_sdk::prelude::*;

#[derive(Field, Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Calm,
    Wary,
    Wild,
}

#[derive(Field, Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: f32,
    #[wardian(default = -1)]
    pub layer: i8,
}

#[derive(Field, Clone, Debug, PartialEq)]
pub enum Plan {
    Rest,
    Go(Point),
    Then(Box<Plan>),
}

#[derive(Field, Clone, Debug, PartialEq)]
pub struct Tree {
    pub label: String,
    pub children: Vec<Tree>,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Everything {
    #[wardian(default = "nameless")]
    pub text: String,
    pub flag: bool,
    pub small: u8,
    pub wide: i128,
    pub precise: f64,
    #[wardian(default = Mood::Wary)]
    pub mood: Mood,
    pub corners: [Point; 2],
    /// Too large to be columns.
    pub samples: [u32; 65],
    pub raw: Bytes,
    pub friend: Entity,
    pub part: Owned,
    pub kind: Prefab,
    pub maybe: Option<i16>,
    pub plan: Plan,
    pub tree: Tree,
    pub counts: Map<String, u64>,
}

/// What one tick does to it.
pub fn stir(all: &mut Everything) {
    all.text.push('é');
    all.flag = !all.flag;
    all.small += 200;
    all.wide -= 1 << 100;
    all.precise += 0.1;
    all.mood = Mood::Wild;
    all.corners[1].x += 2.5;
    all.samples[64] += 70_000;
    all.raw.push(255);
    all.maybe = Some(-300);
    all.plan = Plan::Then(Box::new(Plan::Go(all.corners[1])));
    all.tree.children.push(Tree { label: "leaf".into(), children: Vec::new() });
    all.counts.insert("b".into(), u64::MAX);
    all.counts.insert("a".into(), 1);
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Counter {
    pub total: u32,
}

#[derive(Component, Clone, Copy)]
pub struct Stride {
    #[wardian(default = 1)]
    pub size: u32,
}

#[derive(Component, Clone, Copy)]
pub struct Bonus {
    pub points: u32,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Diary {
    pub totals: Vec<u32>,
}

#[derive(Component)]
pub struct Frozen;

/// Makes way for two counters that start from its number.
#[derive(Component)]
pub struct Egg {
    pub number: u32,
}

fn stir_everything(cx: &mut Cx, things: Query<&mut Everything>) {
    things.for_each(cx, stir);
}

type Counting<'a> = (&'a mut Counter, OrDefault<Stride>, Option<&'a Bonus>, Option<&'a mut Diary>);

fn count(cx: &mut Cx, counters: Query<Counting, Without<Frozen>>) {
    counters.for_each(cx, |(counter, stride, bonus, diary)| {
        counter.total += stride.size + bonus.map_or(0, |bonus| bonus.points);
        if let Some(diary) = diary {
            diary.totals.push(counter.total);
        }
    });
}

fn hatch(cx: &mut Cx, eggs: Query<(Entity, &Egg)>) {
    eggs.for_each_with(cx, |(entity, egg), commands| {
        commands.despawn(entity);
        commands.spawn(Counter { total: egg.number });
        let twin = commands.spawn((Counter { total: egg.number }, Name { value: "twin".into() }));
        commands.add(twin, Frozen);
    });
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, stir_everything);
    m.system(Stage::Update, count).after("hatch");
    m.system(Stage::Update, hatch);
});
