//! What the options of a connection string mean.

use std::{error::Error, net::IpAddr, path::Path, time::Duration};

use tokio_postgres::{
    Config,
    config::{SslMode, SslNegotiation},
};

use crate::{
    conninfo::{self, Options},
    tls::{Roots, Verification},
};

/// How long to wait for a server that does not answer, unless the string says otherwise.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The variables that complete a string which names no server. They do not apply to other strings,
/// where one that was set for another program would lead to the wrong database.
const VARIABLES: [(&str, &str); 8] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
];

pub(crate) struct Settings {
    /// The driver's settings for each host, in the string's order.
    pub hosts: Vec<Config>,
    pub verification: Verification,
}

impl Settings {
    /// `pem` is what was given to `root_certificates`, and `env` reads an environment variable.
    pub fn new(
        text: &str,
        pem: Option<Vec<u8>>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let mut options = conninfo::parse(text)?;
        let names_server = options.contains_key("host") || options.contains_key("hostaddr");
        let variables = VARIABLES.into_iter().filter(|_| !names_server);
        for (option, variable) in variables.chain([("password", "PGPASSWORD")]) {
            if let Some(value) = env(variable).filter(|value| !value.is_empty()) {
                options.entry(option.into()).or_insert(value.into());
            }
        }

        let addresses = take_addresses(&mut options)?;
        let (ssl_mode, verification) = take_tls(&mut options, pem)?;
        let mut common = driver_config(options)?;
        if ssl_mode == SslMode::Prefer && common.get_ssl_negotiation() == SslNegotiation::Direct {
            return Err("`sslnegotiation=direct` needs `sslmode=require` or stricter".into());
        }
        common.ssl_mode(ssl_mode);
        let hosts = addresses.iter().map(|address| address.apply(&common));
        Ok(Self {
            hosts: hosts.collect(),
            verification,
        })
    }
}

fn take(options: &mut Options, name: &str) -> Result<Option<String>, String> {
    let text = options.remove(name).map(String::from_utf8).transpose();
    text.map_err(|_| invalid(name))
}

fn invalid(option: &str) -> String {
    format!("invalid value for option `{option}`")
}

struct Address {
    host: String,
    ip: Option<IpAddr>,
    port: u16,
}

impl Address {
    fn apply(&self, common: &Config) -> Config {
        let mut config = common.clone();
        config.host(&self.host).port(self.port);
        if let Some(ip) = self.ip {
            config.hostaddr(ip);
        } else if self.host.starts_with('/') {
            // PostgreSQL has no TLS on a Unix socket, so libpq ignores `sslmode` there.
            config.ssl_mode(SslMode::Disable);
        }
        config
    }
}

fn take_addresses(options: &mut Options) -> Result<Vec<Address>, String> {
    let mut list = |name| {
        let text = take(options, name)?;
        let items = text.iter().flat_map(|text| text.split(','));
        Ok::<_, String>(Vec::from_iter(items.map(|item| item.trim().to_owned())))
    };
    let (hosts, ips, ports) = (list("host")?, list("hostaddr")?, list("port")?);
    let count = hosts.len().max(ips.len()).max(1);
    if !hosts.is_empty() && !ips.is_empty() && hosts.len() != ips.len() {
        return Err("`host` and `hostaddr` must list the same number of servers".into());
    }
    if ports.len() > 1 && ports.len() != count {
        return Err("`port` must be one number, or one for each host".into());
    }
    let address = |n: usize| {
        let item = |list: &[String], n: usize| list.get(n).filter(|s| !s.is_empty()).cloned();
        let (ip, port) = (item(&ips, n), item(&ports, n % ports.len().max(1)));
        let host = item(&hosts, n).or_else(|| ip.clone());
        Ok(Address {
            host: host.unwrap_or_else(|| default_host().into()),
            ip: (ip.map(|ip| ip.parse()).transpose()).map_err(|_| invalid("hostaddr"))?,
            port: (port.map_or(Ok(5432), |port| port.parse())).map_err(|_| invalid("port"))?,
        })
    };
    (0..count).map(address).collect()
}

/// Where libpq looks for a local server. Linux distributions build it with the first folder.
fn default_host() -> &'static str {
    match "/var/run/postgresql" {
        _ if cfg!(not(unix)) => "localhost",
        folder if Path::new(folder).is_dir() => folder,
        _ => "/tmp",
    }
}

fn take_tls(
    options: &mut Options,
    pem: Option<Vec<u8>>,
) -> Result<(SslMode, Verification), String> {
    let (mode, file) = (take(options, "sslmode")?, take(options, "sslrootcert")?);
    let requires_tls = pem.is_some() || (mode.is_none() && file.as_deref() == Some("system"));
    let roots = match (pem, file) {
        (Some(pem), _) => Roots::Pem(pem),
        (None, Some(file)) if file != "system" => Roots::File(file.into()),
        (None, _) => Roots::System,
    };
    Ok(match (mode.as_deref().unwrap_or("prefer"), requires_tls) {
        ("disable", false) => (SslMode::Disable, Verification::None),
        ("allow" | "prefer", false) => (SslMode::Prefer, Verification::None),
        // Anyone can get a certificate for some name from one of the system's authorities.
        ("verify-ca", _) if matches!(roots, Roots::System) => {
            return Err("`sslmode=verify-ca` needs a file in `sslrootcert`".into());
        }
        ("verify-ca", _) => (SslMode::Require, Verification::Authority(roots)),
        ("disable" | "allow" | "prefer" | "require" | "verify-full", _) => {
            (SslMode::Require, Verification::Full(roots))
        }
        _ => return Err(invalid("sslmode")),
    })
}

/// Reads all the remaining options, most of which the driver knows by the same name.
fn driver_config(mut options: Options) -> Result<Config, String> {
    let password = options.remove("password");
    let fallback_name = take(&mut options, "fallback_application_name")?;
    let mut pairs = String::new();
    for (name, value) in options {
        let value = String::from_utf8(value).map_err(|_| invalid(&name))?;
        let (name, value) = match (&*name, &*value) {
            // These ask for what happens anyway, or for what cannot affect the store.
            ("client_encoding" | "sslcompression" | "krbsrvname" | "gsslib", _)
            | ("gssencmode", "disable" | "prefer")
            | ("gssdelegation" | "requiressl", "0")
            | ("sslsni", "1")
            | ("sslcertmode", "disable" | "allow")
            | ("ssl_min_protocol_version", "TLSv1" | "TLSv1.1" | "TLSv1.2")
            | ("ssl_max_protocol_version", "TLSv1.3") => continue,
            ("keepalives_count", count) if count.parse::<u32>().is_err() => {
                return Err(invalid(&name));
            }
            ("keepalives_count", count) => ("keepalives_retries", count),
            ("target_session_attrs", "primary") => (&*name, "read-write"),
            ("target_session_attrs", "standby") => (&*name, "read-only"),
            same => same,
        };
        let value = value.replace('\\', r"\\").replace('\'', r"\'");
        pairs += &format!("{name}='{value}' ");
    }
    let mut config: Config = pairs.parse().map_err(|error: tokio_postgres::Error| {
        let cause = error.source().unwrap_or(&error).to_string();
        cause.replace(
            "unknown option",
            "graph-postgres does not support the option",
        )
    })?;

    if let Some(password) = password {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name(fallback_name.as_deref().unwrap_or("graph-postgres"));
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(DEFAULT_TIMEOUT);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(DEFAULT_TIMEOUT);
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(DEFAULT_TIMEOUT);
    }
    Ok(config)
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::Host;

    use super::*;

    fn first_host(text: &str) -> Config {
        let env = |name: &str| match name {
            "PGHOST" | "PGDATABASE" | "PGPASSWORD" => Some(name.to_lowercase()),
            _ => None,
        };
        Settings::new(text, None, env).unwrap().hosts.remove(0)
    }

    #[test]
    fn the_environment_completes_only_a_string_with_no_server() {
        let bare = first_host("user=u");
        assert_eq!(bare.get_hosts(), [Host::Tcp("pghost".into())]);
        assert_eq!(bare.get_dbname(), Some("pgdatabase"));

        let named = first_host("host=h");
        assert_eq!(named.get_dbname(), None);
        assert_eq!(named.get_password().unwrap(), b"pgpassword");
    }

    #[test]
    fn a_password_is_taken_as_it_is() {
        let config = first_host("host=h password=sslmode=verify-full");
        assert_eq!(config.get_password().unwrap(), b"sslmode=verify-full");
        let config = first_host("postgres://u:%FF@h");
        assert_eq!(config.get_password().unwrap(), b"\xFF");
    }
}
