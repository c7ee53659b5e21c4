//! From a wasm file to runnable code: out of memory, out of the cache, or by compiling under a deadline.

mod artifact;
mod cache;
mod child;
mod survey;
mod worker;

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

pub(crate) use self::artifact::Artifact;
use self::cache::Cache;
pub use self::child::isolate_compiler;
use crate::lines::Lines;
use crate::raw;

/// A weaker hash would let a module be made to collide with another, and run in its place.
type Key = [u8; 32];

/// The code is shared among the worlds of a process for as long as one of them holds it.
static IN_USE: LazyLock<Mutex<HashMap<Key, Weak<Compiled>>>> = LazyLock::new(Mutex::default);

pub(crate) struct Compiled {
    pub component: Component,
    pub lines: Lines,
    /// At least the bytes that the host holds for an instance, beside its memories and tables.
    pub bookkeeping: usize,
}

pub(crate) struct Compiler {
    engine: Engine,
    canonical_nans: bool,
    settings: Key,
    cache: Option<Cache>,
}

/// One file to compile.
#[derive(Clone)]
struct Job {
    wasm: Arc<[u8]>,
    canonical_nans: bool,
    time: Duration,
}

impl Job {
    fn too_slow(&self) -> String {
        format!(
            "compiling it takes longer than the limit of {:?} (`compile_time`); make its code smaller, \
             or raise the limit if you trust it",
            self.time
        )
    }
}

impl Compiler {
    pub fn new(engine: &Engine, canonical_nans: bool, cache: Option<PathBuf>) -> Self {
        Self {
            engine: engine.clone(),
            canonical_nans,
            settings: fingerprint(engine),
            cache: cache.map(Cache::new),
        }
    }

    pub fn compile(&self, wasm: &[u8], time: Duration) -> Result<Arc<Compiled>, String> {
        let key: Key = Sha256::new_with_prefix(self.settings).chain_update(wasm).finalize().into();
        if let Some(compiled) = IN_USE.lock().get(&key).and_then(Weak::upgrade) {
            return Ok(compiled);
        }
        // The lock is not held meanwhile, so that a slow module keeps no other world waiting.
        let cached = self.cache.as_ref().and_then(|cache| self.load(cache.read(&key)?).ok());
        let compiled = Arc::new(cached.map_or_else(|| self.compile_anew(&key, wasm, time), Ok)?);
        let mut in_use = IN_USE.lock();
        in_use.retain(|_, other| other.strong_count() > 0);
        in_use.insert(key, Arc::downgrade(&compiled));
        Ok(compiled)
    }

    fn compile_anew(&self, key: &Key, wasm: &[u8], time: Duration) -> Result<Compiled, String> {
        let job = Job { wasm: wasm.into(), canonical_nans: self.canonical_nans, time };
        let artifact = child::compile(&job, &self.settings).unwrap_or_else(|| worker::compile(&job))?;
        if let Some(cache) = &self.cache {
            cache.write(key, &artifact);
        }
        self.load(artifact)
    }

    fn load(&self, artifact: Artifact) -> Result<Compiled, String> {
        let component = raw::load(&self.engine, &artifact)
            .map_err(|why| format!("its compiled code cannot be loaded: {why:#}"))?;
        let (lines, bookkeeping) = artifact.into_notes();
        Ok(Compiled { component, lines, bookkeeping })
    }
}

/// Stands for all that an artifact depends on beside its wasm, the processor's features included.
fn fingerprint(engine: &Engine) -> Key {
    struct Strong(Sha256);

    impl Hasher for Strong {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        fn finish(&self) -> u64 {
            self.0.clone().finalize().iter().fold(0, |word, byte| word << 8 | u64::from(*byte))
        }
    }

    let mut hasher = Strong(Sha256::new());
    (artifact::FORMAT, env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut hasher);
    hasher.0.finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY: &[u8] = b"\0asm\x0d\0\x01\0";

    fn compile(wasm: &[u8], canonical_nans: bool) -> Arc<Compiled> {
        let compiler = Compiler::new(crate::engine::get(canonical_nans).unwrap(), canonical_nans, None);
        compiler.compile(wasm, Duration::MAX).unwrap()
    }

    #[test]
    fn equal_bytes_and_settings_share_their_code_until_nobody_holds_it() {
        let [first, second] = [compile(EMPTY, false), compile(EMPTY, false)];
        let others = [compile(&[EMPTY, b"\0\x02\x01x"].concat(), false), compile(EMPTY, true)];
        assert!(Arc::ptr_eq(&first, &second) && !others.iter().any(|other| Arc::ptr_eq(&first, other)));

        let code = Arc::downgrade(&first);
        drop((first, second));
        assert_eq!(code.strong_count(), 0);
    }
}
