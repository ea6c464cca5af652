//! Connects to a Temporal server, with TLS and an API key if need be.

use std::fmt;

use graph_runtime::store::Store;
use temporalio_client::{Client, ClientOptions, ConnectionOptions, TlsOptions, Url};

use crate::{Error, Fleet};

/// The settings of a [`Fleet`] that is yet to be connected, from [`Fleet::builder`].
///
/// ```no_run
/// # async fn example(store: impl graph_runtime::store::Store) -> graph_runtime::Result<()> {
/// let fleet = graph_temporal::Fleet::builder("https://temporal.example.com:7233")
///     .namespace("billing")
///     .api_key(std::env::var("TEMPORAL_API_KEY")?)
///     .connect("invoices", store)
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct FleetBuilder {
    url: String,
    namespace: String,
    api_key: Option<String>,
    root_certificates: Option<Vec<u8>>,
}

impl Fleet {
    /// Connects to the namespace `default` at a `url` such as `http://localhost:7233`. An `https`
    /// address uses TLS, and is verified against the system's authorities.
    ///
    /// Every worker and client of `queue` must be given the same `store`.
    ///
    /// # Errors
    ///
    /// As for [`FleetBuilder::connect`].
    pub async fn connect(
        url: impl AsRef<str>,
        queue: impl Into<String>,
        store: impl Store,
    ) -> Result<Self, Error> {
        Self::builder(url).connect(queue, store).await
    }

    /// The default settings for the server at `url`, to change before connecting.
    pub fn builder(url: impl AsRef<str>) -> FleetBuilder {
        FleetBuilder {
            url: url.as_ref().to_owned(),
            namespace: "default".into(),
            api_key: None,
            root_certificates: None,
        }
    }
}

impl FleetBuilder {
    /// Uses this namespace in place of `default`.
    pub fn namespace(mut self, name: impl Into<String>) -> Self {
        self.namespace = name.into();
        self
    }

    /// Sends this API key with every call. The address must be `https`.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into().trim().to_owned());
        self
    }

    /// Trusts the authorities in this PEM text in place of the system's. The address must be `https`.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.root_certificates = Some(pem.into());
        self
    }

    /// Connects. Every worker and client of `queue` must be given the same `store`.
    ///
    /// # Errors
    ///
    /// If the address is not an `http` or `https` URL, if a setting does not fit it, or if the server
    /// cannot be reached or trusted, or refuses the API key.
    pub async fn connect(
        self,
        queue: impl Into<String>,
        store: impl Store,
    ) -> Result<Fleet, Error> {
        let connection = self.connection_options().map_err(Error::temporal)?;
        let client = Client::connect(connection, ClientOptions::new(self.namespace).build()).await;
        Ok(Fleet::new(client.map_err(Error::temporal)?, queue, store))
    }

    fn connection_options(&self) -> Result<ConnectionOptions, &'static str> {
        let url = Url::parse(&self.url).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("its address must be a URL such as http://localhost:7233")?;
        let uses_tls = url.scheme() == "https";
        if !uses_tls && (self.api_key.is_some() || self.root_certificates.is_some()) {
            return Err("`api_key` and `root_certificates` need an https address");
        }
        // Temporal's client would silently leave out a key that cannot be sent in a header.
        let is_valid = |key: &String| !key.is_empty() && key.bytes().all(|b| b.is_ascii_graphic());
        if !self.api_key.iter().all(is_valid) {
            return Err("an API key must be visible ASCII characters, at least one");
        }
        let tls = TlsOptions::builder().maybe_server_root_ca_cert(self.root_certificates.clone());
        Ok(ConnectionOptions::new(url)
            .maybe_tls_options(uses_tls.then(|| tls.build()))
            .maybe_api_key(self.api_key.clone())
            .build())
    }
}

/// Leaves out the API key.
impl fmt::Debug for FleetBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FleetBuilder")
            .field("namespace", &self.namespace)
            .finish_non_exhaustive()
    }
}
