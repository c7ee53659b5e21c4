//! A list of problems as an error.

use std::fmt;

use super::Problem;

/// The modules, or a policy for them, could not be loaded.
#[derive(Clone, PartialEq, Eq)]
pub struct LoadError(Vec<Problem>);

impl LoadError {
    /// All that is wrong, warnings included.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }
}

#[doc(hidden)]
impl From<Vec<Problem>> for LoadError {
    fn from(problems: Vec<Problem>) -> Self {
        Self(problems)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the modules cannot be loaded")?;
        self.0.iter().filter(|problem| problem.is_error()).try_for_each(|problem| write!(f, "\n{problem}"))
    }
}

/// The same as `Display`, because this is what `?` in `main` and `unwrap` print.
impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for LoadError {}
