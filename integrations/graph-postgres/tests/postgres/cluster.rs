//! Servers and poolers of a test's own, which it may stop, promote and reconfigure.

use std::{net::TcpListener, process::Command, time::Duration};

use tempfile::TempDir;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use crate::var;

/// A folder of servers. Dropping it stops them.
pub struct Cluster(TempDir);

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

pub fn url(ports: &[u16]) -> String {
    let hosts = Vec::from_iter(ports.iter().map(|port| format!("127.0.0.1:{port}")));
    format!("postgres://postgres@{}/postgres", hosts.join(","))
}

/// Connects as another program would, and waits for a server that is still starting.
pub async fn client(port: u16) -> Client {
    // PgBouncer gives a client with no name that of the session's last user.
    let url = url(&[port]) + "?application_name=other";
    for _ in 0..600 {
        if let Ok((client, connection)) = tokio_postgres::connect(&url, NoTls).await {
            tokio::spawn(connection);
            if client.batch_execute("SELECT").await.is_ok() {
                return client;
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("nothing answers on the port {port}");
}

/// The first value that a query gives, as text.
pub async fn value(client: &Client, sql: &str) -> String {
    let messages = client.simple_query(sql).await.unwrap();
    let first = messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.get(0),
        _ => None,
    });
    first.unwrap_or_default().to_owned()
}

/// Waits until a query gives `true`.
pub async fn until(client: &Client, sql: &str) {
    for _ in 0..600 {
        if value(client, sql).await == "t" {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("`{sql}` never became true");
}

impl Cluster {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs a script in the folder. PostgreSQL and PgBouncer refuse to run as root.
    pub fn run(&self, script: &str) {
        let as_owner = r#"[ "$(id -u)" != 0 ] || { chown postgres .; as='runuser -u postgres --'; }
                          $as sh -ec "$0""#;
        let programs = var("GRAPH_POSTGRES_PROGRAMS");
        let script = format!("PATH={programs}:/usr/sbin:$PATH\n{script}");
        let mut command = Command::new("sh");
        let output = command.args(["-c", as_owner, &script]).current_dir(&self.0);
        let output = output.output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    }

    /// Starts a new server whose folder is `name`, and returns its port.
    pub fn primary(&self, name: &str) -> u16 {
        self.run(&format!(
            "initdb -D {name} -U postgres -A trust -E UTF8 --locale C --no-sync"
        ));
        self.start(name)
    }

    pub fn standby(&self, name: &str, primary: u16) -> u16 {
        let source = url(&[primary]);
        self.run(&format!(
            "pg_basebackup -D {name} -d {source} -R -c fast --no-sync"
        ));
        self.start(name)
    }

    fn start(&self, name: &str) -> u16 {
        let port = free_port();
        self.run(&format!(
            "printf '%s\\n' port={port} \"listen_addresses='127.0.0.1'\" \"unix_socket_directories=''\" \
                 fsync=off >>{name}/postgresql.conf
             pg_ctl -D {name} -l {name}.log start"
        ));
        port
    }

    /// Promotes the standby `new`, and brings the primary `old` back as its standby.
    pub fn switch_over(&self, old: &str, new: &str, new_port: u16) {
        self.run(&format!(
            "pg_ctl -D {old} stop -m fast
             pg_ctl -D {new} promote
             touch {old}/standby.signal
             echo \"primary_conninfo = '{}'\" >>{old}/postgresql.auto.conf
             pg_ctl -D {old} -l {old}.log start",
            url(&[new_port])
        ));
    }

    /// Starts PgBouncer in transaction mode, with at most `sessions` connections to the server.
    pub async fn pgbouncer(&self, server: u16, sessions: u8) -> u16 {
        let port = free_port();
        self.run(&format!(
            "cat >{port}.ini <<END
[databases]
postgres = host=127.0.0.1 port={server} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {sessions}
server_round_robin = 1
server_login_retry = 0
logfile = {port}.log
pidfile = {port}.pid
END
             pgbouncer -q -d {port}.ini"
        ));
        client(port).await;
        port
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.run(
            "for file in *.pid; do kill $(cat $file) || true; done
             for folder in */; do pg_ctl -D $folder stop -m immediate || true; done",
        );
    }
}
