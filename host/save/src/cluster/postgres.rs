//! PostgreSQL as the database.

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, Row};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::database::{Cell, Database, Dialect, Rows};
use crate::{Error, Kind};

impl From<postgres::Error> for Error {
    fn from(why: postgres::Error) -> Self {
        match (why.as_db_error(), why.source()) {
            // A lost connection, a deadlock, a lock that was not had in time, or a server that starts or stops.
            (Some(db), _) if ["08", "25", "40", "55", "57"].contains(&&db.code().code()[..2]) => {
                Self::new(Kind::Unreachable, db.message())
            }
            (Some(db), _) => Error::storage(db.message()),
            (None, Some(cause)) => Self::new(Kind::Unreachable, format_args!("{why}: {cause}")),
            (None, None) => Self::new(Kind::Unreachable, why),
        }
    }
}

/// Takes an option off a URL.
fn take_option(url: &mut String, key: &str) -> Option<String> {
    let (place, options) = url.split_once('?')?;
    let (taken, kept): (Vec<_>, Vec<_>) =
        options.split('&').partition(|it| it.split('=').next() == Some(key));
    let value = taken.last()?.split_once('=')?.1.to_owned();
    *url = format!("{place}?{}", kept.join("&"));
    Some(value)
}

fn is_local(config: &Config) -> bool {
    let is_loopback =
        |name: &str| name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    config.get_hostaddrs().iter().all(IpAddr::is_loopback)
        && config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(name) if !is_loopback(name)))
}

fn roots(file: Option<String>) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    let certificates = match file.filter(|file| file != "system") {
        Some(file) => CertificateDer::pem_file_iter(&file)
            .and_then(Iterator::collect)
            .map_err(|why| Error::storage(format_args!("`sslrootcert={file}` cannot be read: {why}")))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    roots.add_parsable_certificates(certificates);
    Ok(roots)
}

pub fn connect(url: &str, patience: Duration) -> Result<Box<dyn Database>, Error> {
    let mut url = url.to_owned();
    let (mode, root_file) = (take_option(&mut url, "sslmode"), take_option(&mut url, "sslrootcert"));
    let mut config: Config = url.parse().map_err(|why: postgres::Error| Error::storage(Error::from(why)))?;
    let uses_tls = match mode.as_deref() {
        None => root_file.is_some() || !is_local(&config),
        Some("disable") => false,
        Some("require" | "verify-ca" | "verify-full") => true,
        Some(other) => {
            return Err(Error::storage(format_args!(
                "expected `disable` or `verify-full` for `sslmode`, found `{other}`"
            )));
        }
    };
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable }).application_name("wardian");
    config
        .connect_timeout(patience)
        .tcp_user_timeout(patience)
        .keepalives_idle(patience.max(Duration::from_secs(1)));
    #[allow(
        deprecated,
        reason = "it has no post-quantum key exchange, but the provider that has takes minutes to build"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Error::storage)?
        .with_root_certificates(if uses_tls { roots(root_file)? } else { RootCertStore::empty() });
    let mut client = config.connect(MakeRustlsConnect::new(tls.with_no_client_auth()))?;
    // A process that stalls within a transaction would otherwise keep its successor from the rows.
    let millis = patience.as_millis();
    client.batch_execute(&format!(
        "SET idle_in_transaction_session_timeout = {millis}; SET lock_timeout = {millis}; SET client_min_messages = error;
         SET default_transaction_isolation = 'read committed';
         SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    ))?;
    Ok(Box::new(client))
}

fn cell(row: &Row, at: usize) -> Cell {
    let number = row.try_get(at).map(Cell::Number);
    number
        .or_else(|_| row.try_get(at).map(Cell::Text))
        .or_else(|_| row.try_get(at).map(Cell::Bytes))
        .unwrap_or(Cell::Null)
}

impl Database for Client {
    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            begin: "BEGIN",
            lock_schema: "SELECT pg_advisory_xact_lock(hashtext('wardian'))",
            now: "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
            bytes: "BYTEA",
            serial: "BIGSERIAL PRIMARY KEY",
        }
    }

    fn run(&mut self, sql: &str, parameters: &[Cell]) -> Result<Rows, Error> {
        let typed = parameters.iter().map(|cell| -> (&(dyn ToSql + Sync), _) {
            match cell {
                Cell::Null => (&None::<Vec<u8>>, Type::BYTEA),
                Cell::Number(number) => (number, Type::INT8),
                Cell::Text(text) => (text, Type::TEXT),
                Cell::Bytes(bytes) => (bytes, Type::BYTEA),
            }
        });
        let rows = self.query_typed(sql, &typed.collect::<Vec<_>>())?;
        Ok(rows.iter().map(|row| (0..row.len()).map(|at| cell(row, at)).collect()).collect())
    }
}
