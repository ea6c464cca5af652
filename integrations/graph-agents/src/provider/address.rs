//! Where a provider is found: at the user's URL if there is one, and otherwise at its own.

use std::env;

use reqwest::Url;

use crate::model::ModelError;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Address {
    Fixed(&'static str),
    /// Ollama speaks OpenAI's protocol below `/v1`, which users seldom write.
    Ollama(&'static str),
    Omlx,
    Azure,
    Bedrock,
    Vertex,
    /// The prefix `genai_N` takes its address from `GENAI_N_ENDPOINT`.
    Numbered(u8),
    /// There is only the URL that the user gives.
    Given,
}

/// Looks up environment variables, as [`variable`] does.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Result<Option<String>, ModelError>;

impl Address {
    /// The base URL, whose path ends in a slash.
    pub fn resolve(self, given: Option<Url>, variable: Variables<'_>) -> Result<Url, ModelError> {
        let mut url = match given {
            Some(url) => url,
            None => base_url(&self.usual(variable)?)?,
        };
        let missing = match self {
            Self::Ollama(_) if !url.path().ends_with("/v1/") => "v1/",
            Self::Azure if url.path() == "/" => "openai/v1/",
            _ => "",
        };
        url.set_path(&format!("{}{missing}", url.path()));
        Ok(url)
    }

    fn usual(self, variable: Variables<'_>) -> Result<String, ModelError> {
        let required = |name: &str| {
            variable(name)?.ok_or_else(|| ModelError::setup(format!("it needs a URL: set {name}")))
        };
        Ok(match self {
            Self::Fixed(url) | Self::Ollama(url) => url.to_owned(),
            Self::Omlx => variable("OMLX_ENDPOINT")?.unwrap_or("http://127.0.0.1:8000/v1/".into()),
            Self::Azure => required("AZURE_OPENAI_ENDPOINT")?,
            Self::Numbered(number) => required(&format!("GENAI_{number}_ENDPOINT"))?,
            Self::Given => return Err(ModelError::setup("it needs a URL")),
            Self::Bedrock => {
                let region = region(variable, &["AWS_REGION", "AWS_DEFAULT_REGION"], "us-east-1")?;
                format!("https://bedrock-runtime.{region}.amazonaws.com/")
            }
            Self::Vertex => {
                let project = required("VERTEX_PROJECT_ID")?;
                let location = region(variable, &["VERTEX_LOCATION"], "global")?;
                let host = match location.as_str() {
                    "global" => "aiplatform".to_owned(),
                    location => format!("{location}-aiplatform"),
                };
                format!("https://{host}.googleapis.com/v1/projects/{project}/locations/{location}/")
            }
        })
    }

    /// Whether the server is Azure OpenAI, which can also be told by its host or its deployments' paths.
    pub fn is_azure(self, url: &Url) -> bool {
        self == Self::Azure
            || url.path().contains("/openai/deployments/")
            || url
                .host_str()
                .is_some_and(|host| host.ends_with(".openai.azure.com"))
    }
}

/// A region becomes part of a host's name, so it must not be able to name another host.
fn region(variable: Variables<'_>, names: &[&str], default: &str) -> Result<String, ModelError> {
    for name in names {
        match variable(name)? {
            Some(region)
                if region
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') =>
            {
                return Ok(region);
            }
            Some(_) => {
                return Err(ModelError::setup(format!(
                    "{name} is not the name of a region"
                )));
            }
            None => {}
        }
    }
    Ok(default.to_owned())
}

/// The error does not repeat the URL, which may hold credentials.
pub(super) fn base_url(text: &str) -> Result<Url, ModelError> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        ModelError::setup(
            "the model's URL is not valid; it should look like http://127.0.0.1:8080/v1",
        )
    })?;
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

/// The URL of `route`, which may have a query, below `base`. The base's own query is kept.
pub(super) fn join(base: &Url, route: &str) -> Url {
    let (path, query) = route
        .split_once('?')
        .map_or((route, None), |(path, query)| (path, Some(query)));
    let queries: Vec<_> = base.query().into_iter().chain(query).collect();
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path()));
    url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
    url
}

pub(super) fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The value of an environment variable, unless it is unset or blank.
pub(super) fn variable(name: &str) -> Result<Option<String>, ModelError> {
    match env::var(name) {
        Ok(value) => Ok(trimmed(&value)),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => Err(ModelError::setup(format!("{name} is not UTF-8"))),
    }
}
