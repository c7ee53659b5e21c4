//! The little that sharing a world needs of a database.

use std::time::Duration;

use crate::Error;

/// A parameter, or a column of a result.
#[derive(Clone, Debug)]
pub enum Cell {
    Null,
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
}

pub type Rows = Vec<Vec<Cell>>;

/// Where the two differ in their SQL.
pub struct Dialect {
    pub begin: &'static str,
    /// Keeps two processes from making the tables at once.
    pub lock_schema: &'static str,
    /// The database's time in milliseconds, so that the processes' clocks need not agree.
    pub now: &'static str,
    pub bytes: &'static str,
    /// A key that is never used twice.
    pub serial: &'static str,
}

/// One connection. Dropping it rolls back its transaction.
pub trait Database: Send {
    fn dialect(&self) -> &'static Dialect;

    /// Runs one statement, whose parameters are `$1` and so on.
    fn run(&mut self, sql: &str, parameters: &[Cell]) -> Result<Rows, Error>;
}

/// `patience` bounds every wait for a lock or for the network.
pub fn connect(url: &str, patience: Duration) -> Result<Box<dyn Database>, Error> {
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "sqlite" => super::sqlite::connect(rest.strip_prefix("//").unwrap_or(rest), patience),
        #[cfg(feature = "postgres")]
        "postgres" | "postgresql" => super::postgres::connect(&format!("postgres:{rest}"), patience),
        #[cfg(not(feature = "postgres"))]
        "postgres" | "postgresql" => {
            Err(Error::storage("this build has no PostgreSQL; turn on the cargo feature `postgres`"))
        }
        _ => Err(Error::storage("expected `postgres://USER@HOST/DATABASE` or `sqlite:FILE`")),
    }
}

/// A URL as messages show it: without its user, its password and its options.
pub fn name_of(url: &str) -> String {
    match url.split_once("://") {
        _ if url.get(..7).is_some_and(|scheme| scheme.eq_ignore_ascii_case("sqlite:")) => url.into(),
        Some((scheme, rest)) => {
            let place =
                rest.split('?').next().filter(|_| rest.find('?').is_none_or(|at| !rest[at..].contains('@')));
            format!("{scheme}://{}", place.and_then(|it| it.rsplit('@').next()).unwrap_or("…"))
        }
        None => "the store".into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_holds_no_password() {
        for (url, name) in [
            ("postgres://ann:secret@db:5432/world", "postgres://db:5432/world"),
            ("postgres://db/world?password=secret", "postgres://db/world"),
            ("postgres://ann:sec?ret@db/world", "postgres://…"),
            ("postgres://db/world?password=sec@ret", "postgres://…"),
            ("host=db password=secret", "the store"),
            ("sqlite:world.db", "sqlite:world.db"),
        ] {
            assert_eq!(super::name_of(url), name);
        }
    }
}
