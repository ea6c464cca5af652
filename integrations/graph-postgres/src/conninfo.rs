//! The syntax of libpq's connection strings: URLs, and `key=value` pairs.
//!
//! The driver has a parser too, but it misreads some valid strings, and its errors cannot be acted
//! on. No message here quotes a value, since any part of a malformed string may be the password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// Options by name. A value is bytes, since a password need not be UTF-8.
pub(crate) type Options = BTreeMap<String, Vec<u8>>;

/// As in libpq, the last value of an option counts, and an empty value counts as none.
pub(crate) fn parse(text: &str) -> Result<Options, String> {
    let text = text.trim_start();
    let url = (text.strip_prefix("postgres://")).or_else(|| text.strip_prefix("postgresql://"));
    let mut options = match url {
        Some(url) => parse_url(url.trim_end_matches(['\r', '\n']))?,
        None => parse_pairs(text)?,
    };
    options.retain(|_, value| !value.is_empty());
    Ok(options)
}

fn parse_url(url: &str) -> Result<Options, String> {
    let (credentials, rest) = split_credentials(url).unwrap_or(("", url));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (addresses, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    let addresses = addresses.split(',').map(split_port);
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses.collect::<Result<_, _>>()?;

    let mut options = Options::new();
    let mut set = |name: &str, value: &str| {
        options.insert(name.to_owned(), percent_decode_str(value).collect());
    };
    set("user", user);
    set("password", password);
    set("host", &hosts.join(","));
    set("port", &ports.join(","));
    set("dbname", dbname);
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let name = percent_decode_str(name).decode_utf8_lossy();
        match (&*name, value) {
            _ if !is_name(&name) || !parameter.contains('=') => {
                return Err("each parameter after `?` must be `option=value`".into());
            }
            // libpq accepts this spelling of JDBC's.
            ("ssl", "true") => set("sslmode", "require"),
            (name, value) => set(name, value),
        }
    }
    Ok(options)
}

/// Splits at the first `@`, unless that is part of the database's name or of a parameter. Unlike
/// libpq, this lets a password hold an unescaped `/`.
fn split_credentials(url: &str) -> Option<(&str, &str)> {
    let (before, after) = url.split_once('@')?;
    let Some((authority, path)) = before.split_once('/') else {
        return Some((before, after));
    };
    let (_, port) = authority.rsplit_once(':')?;
    let is_in_query = path.split_once('?').is_some_and(|(_, q)| q.contains('='));
    let is_in_dbname = port.parse::<u16>().is_ok() && !after.contains('/');
    (!is_in_query && !is_in_dbname).then_some((before, after))
}

fn split_port(address: &str) -> Result<(&str, &str), String> {
    let Some(ipv6) = address.strip_prefix('[') else {
        return Ok(address.split_once(':').unwrap_or((address, "")));
    };
    let parts = ipv6.split_once("]:");
    let parts = parts.or_else(|| Some((ipv6.strip_suffix(']')?, "")));
    parts.ok_or_else(|| "the `host` has an IPv6 address with no closing `]`".into())
}

fn parse_pairs(mut text: &str) -> Result<Options, String> {
    let mut options = Options::new();
    while !text.is_empty() {
        let pair = text.split_once('=');
        let Some((name, rest)) = pair.filter(|(name, _)| is_name(name.trim_end())) else {
            return Err(
                "it must be a `postgres://` URL, or `option=value` pairs in which a \
                        value with spaces is in single quotes"
                    .into(),
            );
        };
        let name = name.trim_end();
        let (value, rest) = split_value(rest.trim_start())
            .ok_or_else(|| format!("the value of `{name}` has no closing quote"))?;
        options.insert(name.to_owned(), value.into_bytes());
        text = rest.trim_start();
    }
    Ok(options)
}

/// Reads a value that ends at a space, or is in single quotes. A backslash escapes any character.
fn split_value(text: &str) -> Option<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let (mut value, mut chars) = (String::new(), quoted.unwrap_or(text).chars());
    loop {
        match (chars.next(), quoted.is_some()) {
            (None, true) => return None,
            (None, false) | (Some('\''), true) => break,
            (Some(space), false) if space.is_whitespace() => break,
            (Some('\\'), _) => value.extend(chars.next()),
            (Some(other), _) => value.push(other),
        }
    }
    Some((value, chars.as_str()))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && (text.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_means_the_same_as_its_pairs() {
        let cases = [
            ("postgresql://", ""),
            (
                "postgres://u:p%40@h:1/d\n",
                "user=u password=p@ host=h port=1 dbname=d",
            ),
            ("postgres://a:1,[::1],[::2]:3", "host=a,::1,::2 port=1,,3"),
            (
                "postgres://h:1/d?host=a,b&port=2&",
                "host=a,b port=2 dbname=d",
            ),
            (
                "postgres://h:1/d?user=me@corp",
                "host=h port=1 dbname=d user=me@corp",
            ),
            ("postgres://h:1/d@b", "host=h port=1 dbname=d@b"),
            (
                "postgres://u:12/a?b@h/d",
                "user=u password=12/a?b host=h dbname=d",
            ),
            (
                "postgres://%2Ftmp?ssl=true",
                "host=x host = /tmp sslmode='require'",
            ),
            (
                "postgres://?options=-c%20a%3D'b'",
                r"options='-c a=\'b\'' user=''",
            ),
        ];
        for (url, pairs) in cases {
            assert_eq!(parse(url).unwrap(), parse(pairs).unwrap(), "{url}");
        }
        assert_eq!(parse(r"user=a\ b").unwrap()["user"], b"a b");
    }

    #[test]
    fn an_error_never_quotes_the_password() {
        for text in [
            "password='secret",
            "password=my secret host=h",
            "mysql://u:secret@h/d?a=b",
            "postgres://h?password=a&secret",
            "postgres://u:secret@[::1/d",
        ] {
            assert!(!parse(text).unwrap_err().contains("secret"), "{text}");
        }
    }
}
