//! Keeping costly derived data from one run to the next, without breaking repeatability.

use std::sync::{Arc, Mutex, PoisonError};

use wardian_abi as abi;

use crate::data::Data;
use crate::{Cx, Target};

/// Stands for some data in the world as it is now: if a token is seen again, the data is the same.
/// It may change though the data has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(abi::Token);

impl Cx<'_> {
    /// Stands for a resource, or for every value and enabled bit of a component.
    pub fn token<T: Data>(&mut self) -> Token {
        let commands = self.settle();
        let schema = commands.schema::<T>();
        Token(commands.ask(|host| host.type_token(schema)))
    }

    /// Stands for one target's value, if it has one.
    pub fn token_of<T: Data>(&mut self, target: impl Into<Target>) -> Option<Token> {
        let commands = self.settle();
        let schema = commands.schema::<T>();
        commands.ask(|host| host.value_token(target.into().to_bits(), schema)).map(Token)
    }
}

/// One derived value, such as a path graph, kept in a `static`. It is the one safe way to keep
/// anything in a module's memory: if the host discards that, the value is only built again.
pub struct Cache<T>(Mutex<Option<(Vec<Token>, Arc<T>)>>);

impl<T> Cache<T> {
    /// An empty one.
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// The value that was built under these tokens, or else a new one. `build` must depend on nothing
    /// but what the tokens stand for, and must change nothing.
    pub fn get(&self, tokens: &[Token], build: impl FnOnce() -> T) -> Arc<T> {
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = slot().as_ref().filter(|(kept, _)| kept == tokens) {
            return value.clone();
        }
        let value = Arc::new(build());
        *slot() = Some((tokens.into(), value.clone()));
        value
    }
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self::new()
    }
}
