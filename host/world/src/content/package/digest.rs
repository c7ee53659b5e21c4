//! What tells one file of a module from every other.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest as _, Sha256};

use crate::content::problem::quoted;

/// A SHA-256. It displays as 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The SHA-256 of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Its first eight bytes. Saves hold the ids and keys that are made of these.
    pub(crate) fn prefix(self) -> u64 {
        self.0[..8].iter().fold(0, |prefix, byte| prefix << 8 | u64::from(*byte))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits: Option<Vec<_>> = text.trim().chars().map(|digit| digit.to_digit(16)).collect();
        let Some(digits) = digits.filter(|digits| digits.len() == 64) else {
            return Err(format!(
                "expected the 64 hexadecimal digits that `wardian info` prints, found {}",
                quoted(text)
            ));
        };
        Ok(Self(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
    }
}
