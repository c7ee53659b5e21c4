//! SQLite as the database, for processes on one machine.

use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};

use super::database::{Cell, Database, Dialect, Rows};
use crate::Error;

pub fn connect(path: &str, patience: Duration) -> Result<Box<dyn Database>, Error> {
    let connection = Connection::open(std::path::absolute(path)?)?;
    connection.busy_timeout(patience)?;
    if connection.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))? != 0 {
        return Err(Error::storage("the file is a save, or another program's; name a new one"));
    }
    connection.execute_batch("PRAGMA synchronous = EXTRA")?;
    Ok(Box::new(connection))
}

impl Database for Connection {
    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            begin: "BEGIN IMMEDIATE",
            lock_schema: "SELECT 1",
            now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
            bytes: "BLOB",
            serial: "INTEGER PRIMARY KEY AUTOINCREMENT",
        }
    }

    fn run(&mut self, sql: &str, parameters: &[Cell]) -> Result<Rows, Error> {
        let parameters = parameters.iter().map(|cell| match cell {
            Cell::Null => ValueRef::Null,
            Cell::Number(number) => ValueRef::Integer(*number),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            Cell::Bytes(bytes) => ValueRef::Blob(bytes),
        });
        let cell = |value: ValueRef| match value {
            ValueRef::Integer(number) => Cell::Number(number),
            ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
            ValueRef::Blob(bytes) => Cell::Bytes(bytes.into()),
            ValueRef::Null | ValueRef::Real(_) => Cell::Null,
        };
        let mut statement = self.prepare_cached(&sql.replace('$', "?"))?;
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(parameters), |row| {
            (0..columns).map(|at| row.get_ref(at).map(cell)).collect()
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
