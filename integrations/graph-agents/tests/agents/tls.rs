//! HTTPS, with a certificate that is made for each test.

use std::sync::Arc;

use graph_agents::{Model, ModelErrorKind, Provider};
use tokio::io::AsyncWriteExt;
use tokio_rustls::rustls::{ServerConfig, crypto::ring, pki_types::PrivatePkcs8KeyDer};

use crate::mock::{Answer, Mock};
use crate::support::{Heard, assert_says};

/// A server with a certificate for `host`, and that certificate as PEM.
async fn server(host: &str) -> (Mock, String) {
    let made = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[allow(deprecated)]
    let config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key.into())
        .unwrap();
    let mock = Mock::serve([Answer::text(&["Hi"])], Some(Arc::new(config).into())).await;
    (mock, made.cert.pem())
}

async fn assert_refused(url: &str, reason: &str) {
    let (model, heard) = (
        Model::new(Provider::builder("m").url(url).build().unwrap()),
        Heard::default(),
    );
    let error = model.chat(&heard, "Hi").await.unwrap_err();
    assert_eq!(
        (error.kind(), heard.tokens()),
        (ModelErrorKind::Setup, vec![]),
        "{error}"
    );
    assert_says(error, reason);
}

/// Other systems do not read `SSL_CERT_FILE`.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn only_a_trusted_certificate_for_the_right_host_gets_the_request() {
    let (trusted, first) = server("127.0.0.1").await;
    let (misnamed, second) = server("other.invalid").await;
    let (unknown, _) = server("127.0.0.1").await;
    let roots = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&roots, first + &second).unwrap();

    let variables = [
        ("SSL_CERT_FILE", roots.path().to_str().unwrap()),
        ("TRUSTED", &trusted.url),
        ("MISNAMED", &misnamed.url),
        ("UNKNOWN", &unknown.url),
    ];
    let test = "tls::only_a_trusted_certificate_for_the_right_host_gets_the_request";
    if crate::support::is_run_with(test, &variables).await {
        let url = |name| std::env::var(name).unwrap();
        let model = Model::new(Provider::builder("m").url(url("TRUSTED")).build().unwrap());
        assert_eq!(model.chat(&(), "Hi").await.unwrap().text(), "Hi");
        assert_refused(&url("MISNAMED"), "not valid for name").await;
        return assert_refused(&url("UNKNOWN"), "certificate is not trusted").await;
    }
    assert_eq!(
        [trusted, misnamed, unknown].map(|mock| mock.received().len()),
        [1, 0, 0]
    );
}

#[tokio::test]
async fn https_to_a_plain_server_is_explained() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let server = async {
        let mut socket = listener.accept().await.unwrap().0;
        socket
            .write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            .await
            .unwrap();
        socket
    };
    tokio::join!(server, assert_refused(&url, "does not speak TLS"));
}
