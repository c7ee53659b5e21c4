//! A modifier for each of the places that `health` has.
//!
//! Tests pack this code under several names. A handler acts only if its module has a prefab of its name.

mod deps;

use deps::health::Damage;
use wardian_sdk::HandlerOptions;
use wardian_sdk::prelude::*;

fn modifier<'a>(m: &'a mut Module, name: &'static str, change: fn(f32) -> f32) -> HandlerOptions<'a> {
    let handler = move |cx: &mut Cx, mut hit: On<Damage>| {
        if cx.prefab(name).is_ok() {
            hit.amount = change(hit.amount);
        }
    };
    m.handler(handler).name(name)
}

wardian_sdk::module!(|m| {
    // The priorities pull the wrong way, and under the name `contrary` the `after`s make a cycle.
    modifier(m, "subtract", |amount| amount - 4.0).before("health:end_of_subtractions").priority(i32::MAX);
    modifier(m, "double", |amount| amount * 2.0).before("health:end_of_multipliers").after("contrary:add");
    modifier(m, "add", |amount| amount + 5.0)
        .before("health:end_of_additions")
        .after("contrary:double")
        .priority(-100);
});
