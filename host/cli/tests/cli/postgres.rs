//! A PostgreSQL server on loopback, in a temporary folder.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// PostgreSQL will not run as root.
const NOBODY: u32 = 65534;

pub struct Server {
    programs: PathBuf,
    folder: TempDir,
    is_root: bool,
    port: u16,
}

/// On the path, or where Debian puts them.
fn find_programs() -> Option<PathBuf> {
    let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    let debian =
        fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin"));
    debian.chain(on_path).find(|folder| folder.join("initdb").exists())
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Server {
    /// None where PostgreSQL is not installed.
    pub fn start() -> Option<Self> {
        let Some(programs) = find_programs() else {
            assert!(
                std::env::var_os("WARDIAN_REQUIRE_POSTGRES").is_none(),
                "PostgreSQL's `initdb` is missing"
            );
            // The harness would hide what `eprintln` says in a test that passes.
            std::io::Write::write_all(
                &mut std::io::stderr(),
                b"skipped: a test that needs PostgreSQL's `initdb`\n",
            )
            .unwrap();
            return None;
        };
        let folder = TempDir::new().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        is_root.then(|| chown(folder.path(), Some(NOBODY), None).unwrap());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { programs, folder, is_root, port };
        succeed(server.command("initdb").args(["-U", "wardian", "-A", "trust", "--no-sync"]));
        server.resume("");
        Some(server)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let in_folder = self.programs.join(&program);
        let mut command = Command::new(if in_folder.exists() { &in_folder } else { program.as_ref() });
        command.current_dir(self.folder.path()).env("PGDATA", self.folder.path().join("data"));
        self.is_root.then(|| command.uid(NOBODY).gid(NOBODY));
        command
    }

    pub fn url(&self) -> String {
        format!("postgres://wardian@127.0.0.1:{}/postgres", self.port)
    }

    pub fn query(&self, sql: &str) -> String {
        succeed(self.command("psql").args([&self.url(), "-XAtc", sql])).trim().into()
    }

    /// Ends it with no checkpoint, so that it has to recover from its log.
    pub fn crash(&self) {
        succeed(self.command("pg_ctl").args(["stop", "-m", "immediate"]));
    }

    pub fn resume(&self, options: &str) {
        let options = format!("-p {} -h 127.0.0.1 -k '' {options}", self.port);
        succeed(self.command("pg_ctl").args(["start", "-w", "-l", "log", "-o", &options]));
    }

    /// Restarts it so that it takes only TLS, with a new certificate for `127.0.0.1`, whose file it returns.
    pub fn require_tls(&self) -> PathBuf {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -out data/server.crt \
            -keyout data/server.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        succeed(self.command("openssl").args(request.split_whitespace()));
        let data = self.folder.path().join("data");
        fs::set_permissions(data.join("server.key"), fs::Permissions::from_mode(0o600)).unwrap();
        fs::write(data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust").unwrap();
        self.crash();
        self.resume("-c ssl=on");
        data.join("server.crt")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.command("pg_ctl").args(["stop", "-m", "immediate"]).output();
    }
}
