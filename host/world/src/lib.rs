//! Internal to Wardian: modules, prefabs, events and the schedule.

pub mod content;
