//! Which servers to trust.

use std::{fs, path::PathBuf, sync::Arc};

use graph_runtime::BoxError;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::{Certificate, der::Decode};

/// What a server's certificate must prove.
pub(crate) enum Verification {
    /// Nothing, as for `sslmode=prefer`. An impostor could simply decline TLS there, so a check would
    /// protect nothing, and would shut out the self-signed servers that distributions set up.
    None,
    /// That one of these authorities issued it.
    Authority(Roots),
    /// That one of these authorities issued it, for the server's name.
    Full(Roots),
}

/// Where the certificates of the trusted authorities are.
pub(crate) enum Roots {
    System,
    File(PathBuf),
    Pem(Vec<u8>),
}

/// This function blocks, since it may read certificates from files.
pub(crate) fn connector(verification: Verification) -> Result<MakeRustlsConnect, BoxError> {
    // The provider is named, since the default is ambiguous once another crate enables a second one.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum keys, but builds quickly anywhere"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let any_name = |roots| Arc::new(AnyName { roots, algorithms });
    let builder = match verification {
        Verification::None => {
            (builder.dangerous()).with_custom_certificate_verifier(any_name(None))
        }
        Verification::Authority(roots) => {
            (builder.dangerous()).with_custom_certificate_verifier(any_name(Some(roots.load()?)))
        }
        Verification::Full(roots) => builder.with_root_certificates(roots.load()?),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

impl Roots {
    fn load(self) -> Result<RootCertStore, BoxError> {
        let parse = |pem: &[u8]| {
            let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
            certificates
                .map_err(|error| format!("the root certificates are not valid PEM: {error}"))
        };
        let certificates = match self {
            Self::System => rustls_native_certs::load_native_certs().certs,
            Self::Pem(pem) => parse(&pem)?,
            Self::File(path) => parse(&fs::read(&path).map_err(|error| {
                format!("cannot read `sslrootcert`, {}: {error}", path.display())
            })?)?,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        if roots.is_empty() {
            let advice = "found no certificate to trust; give PEM text to `root_certificates`, or \
                          a PEM file in `sslrootcert`";
            return Err(advice.into());
        }
        Ok(roots)
    }
}

/// Accepts a certificate for any name, and from any issuer unless there are `roots`.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl AnyName {
    /// Checks the handshake's signature for a certificate that rustls cannot parse, such as one of
    /// X.509 version 1. SCRAM's channel binding relies on the server holding the certificate's key.
    fn verify_with_bare_key(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let parsed = Certificate::from_der(certificate).or(Err(CertificateError::BadEncoding))?;
        let key = parsed.tbs_certificate.subject_public_key_info;
        let key = key.subject_public_key.raw_bytes();
        (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .find_map(|algorithm| {
                algorithm
                    .verify_signature(key, message, signed.signature())
                    .ok()
            })
            .map(|()| HandshakeSignatureValid::assertion())
            .ok_or(CertificateError::BadSignature.into())
    }
}

fn is_parsable(certificate: &CertificateDer<'_>) -> bool {
    rustls::server::ParsedCertificate::try_from(certificate).is_ok()
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let (parsed, all) = (certificate.try_into()?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match is_parsable(certificate) {
            true => crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms),
            false => self.verify_with_bare_key(message, certificate, signed),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match is_parsable(certificate) {
            true => crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms),
            false => self.verify_with_bare_key(message, certificate, signed),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
