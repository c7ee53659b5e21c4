//! Compiles and runs the Rust examples in the README and the manual.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme "../../README.md"
    embedding "../../docs/embedding.md"
    events "../../docs/events.md"
    inspector "../../docs/inspector.md"
    policy "../../docs/policy.md"
    prefabs "../../docs/prefabs.md"
    reloading "../../docs/reloading.md"
    replication "../../docs/replication.md"
    saves "../../docs/saves.md"
    schedule "../../docs/schedule.md"
    store "../../docs/store.md"
}
