//! The rows, with a file for each kind of work.

mod add_remove;
mod changed;
mod delta;
mod event;
mod flock;
mod fragmented;
mod idle;
mod languages;
mod loading;
mod mirror;
mod moving;
mod neighbours;
mod saving;
mod spawn;
mod steering;
mod tenfold;
mod terrarium;
mod transfer;

use crate::Row;

/// Every row, in the order of the report.
pub fn all() -> Vec<Row> {
    let mut rows = vec![
        moving::move_100k(),
        moving::move_1m(),
        fragmented::move_fragmented(),
        steering::steer_100k(),
        steering::steer_1m_2t(),
        flock::flock_10k(),
        neighbours::neighbours(),
        add_remove::add_remove(),
        spawn::spawn(),
        event::event(),
        terrarium::terrarium(),
        idle::idle_modules(),
        idle::inspector_idle(),
        changed::changed_1m(),
        changed::changed_1m().with_preparation("write-and-visit"),
        mirror::mirror_100k(),
        mirror::mirror_100k().with_preparation("tick-and-read"),
        transfer::transfer(),
        transfer::transfer_2t(),
        loading::warm_start(),
        loading::reload_p99(),
        loading::reload_switch(),
        loading::upgrade_100k(),
        saving::save_1m(),
        saving::save_again(),
        saving::load_1m(),
        saving::save_p99(),
        delta::delta_bytes(),
        delta::delta_time(),
    ];
    rows.extend(tenfold::all());
    rows.extend(languages::all());
    if cfg!(target_os = "linux") {
        rows.push(moving::memory_1m());
    }
    rows
}
