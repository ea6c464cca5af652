//! Connection strings, certificates and the search path.

use std::{net::TcpListener, process::Command};

use graph_postgres::PostgresStore;
use graph_runtime::store::{Store, StoreError};

use crate::{
    Scratch,
    cluster::{Cluster, url},
    prepare_write, var,
};

fn port() -> u16 {
    let config: tokio_postgres::Config = var("GRAPH_POSTGRES_URL").parse().unwrap();
    config.get_ports()[0]
}

/// libpq itself, through `psql`, confirms that each string is valid. The password is in PGPASSWORD.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn strings_that_work_with_libpq_work() {
    let scratch = Scratch::new("strings").await;
    let (port, sockets, ca) = (
        port(),
        var("GRAPH_POSTGRES_SOCKETS"),
        var("GRAPH_POSTGRES_CA"),
    );
    let pairs = format!("host=127.0.0.1 port={port} user=graph dbname=graph");
    let url = format!("postgresql://graph@127.0.0.1:{port}/graph");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = silent.local_addr().unwrap();
    let strings = [
        url.clone(),
        format!("{url}?application_name=me@work&"),
        format!("{url}?sslmode=allow&gssencmode=disable&client_encoding=utf8"),
        format!("{url}?sslmode=verify-full&sslrootcert={ca}"),
        format!("{url}?ssl=true&sslrootcert={ca}"),
        format!(
            "postgresql://graph@localhost:{port}?hostaddr=127.0.0.1&sslmode=verify-ca&sslrootcert={ca}"
        ),
        format!("postgresql://graph@{silent},127.0.0.1:{port}?connect_timeout=2"),
        format!("postgresql://graph@127.0.0.1/graph?port={port}"),
        format!("postgresql:///graph?host=127.0.0.1,127.0.0.1&port={port}&user=graph"),
        format!("postgresql://graph@:{port}/graph?host={sockets}&sslmode=require"),
        format!("{pairs} sslmode = 'verify-full' sslrootcert='{ca}'"),
        format!("{pairs} target_session_attrs=primary keepalives_count=3 sslcert='' options="),
        format!("{pairs} fallback_application_name='it\\'s' sslsni=1 sslcompression=0"),
        format!("{pairs} user=plain_only"),
        format!("hostaddr=127.0.0.1 port={port} user=graph"),
    ];
    let mut failures = Vec::new();
    for string in strings {
        let psql = Command::new("psql")
            .args(["-wXc", "SELECT", &string])
            .output();
        assert!(
            psql.as_ref().unwrap().status.success(),
            "{string}: {psql:?}"
        );
        let store = PostgresStore::builder(&string).schema(&scratch.schema);
        failures.extend(
            store
                .connect()
                .await
                .err()
                .map(|e| format!("{string}: {e}")),
        );
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[tokio::test]
async fn an_option_that_cannot_be_honoured_is_named() {
    for pair in [
        "sslcert=client.crt",
        "passfile=passwords",
        "service=app",
        "gssencmode=require",
        "require_auth=md5",
        "ssl_min_protocol_version=TLSv1.3",
        "sslmode=verify-ca",
        "sslmode=sometimes",
        "sslnegotiation=direct",
        "target_session_attrs=prefer-standby",
        "keepalives_count=many",
        "port=1,2",
        "port=high",
        "hostaddr=nowhere",
        "sslrootcert=missing.pem sslmode=require",
    ] {
        let string = format!("host=/nonexistent password=secret {pair}");
        let error = PostgresStore::connect(string).await.unwrap_err();
        let (option, _) = pair.split_once('=').unwrap();
        assert!(matches!(error, StoreError::Other(_)), "{error:?}");
        assert!(error.to_string().contains(&format!("`{option}")), "{error}");
        assert!(!format!("{error:?}").contains("secret"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_prefer_accepts_a_certificate_of_version_1() {
    let cluster = Cluster::new();
    let url = url(&[cluster.primary("a")]);
    let authority = var("GRAPH_POSTGRES_CA");
    for (key, protocol) in [
        ("rsa:2048", "TLSv1.3"),
        ("ec -pkeyopt ec_paramgen_curve:P-256", "TLSv1.2"),
    ] {
        // Newer versions of OpenSSL make version 1 only on request. The server then insists on TLS.
        cluster.run(&format!(
            "new='-newkey {key} -nodes -subj /CN=127.0.0.1 -keyout a/server.key'
             openssl req -x509 -x509v1 -config /dev/null $new -out a/server.crt ||
                 {{ openssl req -new $new -out csr; openssl x509 -req -in csr -signkey a/server.key -out a/server.crt; }}
             openssl x509 -in a/server.crt -noout -text | grep 'Version: 1'
             echo 'hostssl all all 127.0.0.1/32 trust' >a/pg_hba.conf
             printf '%s\\n' ssl=on \"ssl_max_protocol_version='{protocol}'\" >>a/postgresql.conf
             pg_ctl -D a -l a.log restart"
        ));
        PostgresStore::connect(&url).await.unwrap();
        for mode in ["require", "verify-ca", "verify-full"] {
            let strict = format!("{url}?sslmode={mode}&sslrootcert={authority}");
            let error = PostgresStore::connect(strict).await.unwrap_err();
            assert!(error.to_string().contains("certificate"), "{error}");
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn verify_ca_refuses_another_authority() {
    let cluster = Cluster::new();
    let url = url(&[cluster.primary("a")]);
    cluster.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout a/server.key \
             -out a/server.crt -addext basicConstraints=CA:FALSE
         pg_ctl -D a -l a.log restart -o -cssl=on",
    );
    let url = format!(
        "{url}?sslmode=verify-ca&sslrootcert={}",
        var("GRAPH_POSTGRES_CA")
    );
    let error = PostgresStore::connect(url).await.unwrap_err();
    assert!(error.to_string().contains("UnknownIssuer"), "{error}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_new_schema_earlier_on_the_search_path_hides_no_thread() {
    let (early, late) = (Scratch::new("early").await, Scratch::new("late").await);
    let (url, first, second) = (var("GRAPH_POSTGRES_URL"), &early.schema, &late.schema);
    let builder = PostgresStore::builder(format!("{url}?options=-csearch_path%3D{first},{second}"));
    let threads = async || {
        let store = builder.clone().connect().await.unwrap();
        store.list("", None, 9).await.unwrap().len()
    };
    late.run(&format!("CREATE SCHEMA {second}")).await;
    let store = builder.clone().connect().await.unwrap();
    prepare_write(&store, "t", &[b""]).await.await.unwrap();

    early.run(&format!("CREATE SCHEMA {first}")).await;
    assert_eq!(threads().await, 1);
    // A schema that is named gets tables of its own, and of two sets the earlier one is found.
    builder.clone().schema(first).connect().await.unwrap();
    assert_eq!(threads().await, 0);
}
