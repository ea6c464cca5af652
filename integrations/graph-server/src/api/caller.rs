//! The one way in which a route reaches the server's data.
//!
//! The catalog takes no bare id. It needs an [`Owner`], and a route can get one only from its [`Caller`].

use std::{ops::Deref, sync::Arc};

use axum::{extract::FromRequestParts, http::request::Parts};
use serde::Deserialize;

use super::extract::Path;
use crate::{
    app::App,
    catalog::{ThreadKey, ThreadName},
    guard::Identified,
    identity::{Identity, Owner},
    problem::{Problem, Result},
};

/// The server, as the sender of a request may see it.
pub(super) struct Caller {
    pub app: Arc<App>,
    pub identity: Identity,
}

impl Caller {
    pub fn owner(&self) -> Owner {
        self.identity.to_owner()
    }

    pub fn key(&self, name: ThreadName) -> ThreadKey {
        name.of_owner(self.owner())
    }
}

impl Deref for Caller {
    type Target = Arc<App>;

    fn deref(&self) -> &Arc<App> {
        &self.app
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let identified = parts.extensions.get().cloned();
        let Identified(identity) =
            identified.ok_or_else(|| Problem::internal("the request has no identity"))?;
        Ok(Self {
            app: app.clone(),
            identity,
        })
    }
}

/// The caller's thread that the route names.
pub(super) struct AtThread(pub ThreadKey);

impl FromRequestParts<Arc<App>> for AtThread {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Segments {
            thread_id: ThreadName,
        }
        let Path(Segments { thread_id }) = Path::from_request_parts(parts, app).await?;
        Ok(Self(
            Caller::from_request_parts(parts, app).await?.key(thread_id),
        ))
    }
}
