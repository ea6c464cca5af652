//! An open session with a server, and one call within it.

use std::time::Duration;

use graph_agents::{ToolContext, ToolOutput, json};
use graph_runtime::BoxError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientConfig, ClientRequest,
    Implementation, ProgressNotificationParam, ProtocolVersion, ServerResult,
};
use rmcp::service::{NotificationContext, PeerRequestOptions, RequestHandle, RunningService};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::{Mutex, broadcast};

use crate::error::{self, Secrets};
use crate::process::Process;

pub(crate) type Service = RunningService<RoleClient, Listener>;

/// Passes every report of progress to every call, since one may come before its call knows its token.
#[derive(Clone)]
pub(crate) struct Listener(broadcast::Sender<ProgressNotificationParam>);

impl Listener {
    /// A call that falls further behind than this loses its oldest reports.
    const BACKLOG: usize = 256;

    pub fn new() -> Self {
        Self(broadcast::Sender::new(Self::BACKLOG))
    }
}

impl ClientHandler for Listener {
    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        _ = self.0.send(report);
    }

    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.client_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }
}

/// The connection and its tools share this. The server ends when the last of them is dropped.
pub(crate) struct Session {
    peer: Peer<RoleClient>,
    listener: Listener,
    running: Mutex<Option<(Service, Option<Process>)>>,
    timeout: Duration,
    secrets: Secrets,
}

impl Session {
    /// How long a server has to take note that its session is over.
    const FAREWELL: Duration = Duration::from_secs(5);

    pub fn new(
        service: Service,
        process: Option<Process>,
        timeout: Duration,
        secrets: Secrets,
    ) -> Self {
        Self {
            peer: service.peer().clone(),
            listener: service.service().clone(),
            running: Mutex::new(Some((service, process))),
            timeout,
            secrets,
        }
    }

    pub async fn close(&self) {
        let mut running = self.running.lock().await;
        if let Some((mut service, process)) = running.take() {
            _ = service.close_with_timeout(Self::FAREWELL).await;
            if let Some(process) = process {
                process.end().await;
            }
        }
    }

    /// Calls the tool that the server knows as `name`.
    pub async fn call(&self, name: &str, ctx: &ToolContext<'_>) -> Result<ToolOutput, BoxError> {
        let params = CallToolRequestParams::new(name.to_owned()).with_arguments(ctx.arguments()?);
        let failure = match tokio::time::timeout(self.timeout, self.request(params, ctx)).await {
            Ok(Ok(result)) => match crate::content::output(result) {
                Ok(output) => return Ok(output),
                Err(report) => report,
            },
            Ok(Err(error)) => format!("the MCP call failed: {}", error::of_request(&error)),
            Err(_) => format!(
                "the MCP call timed out after {:?}, and may have taken effect",
                self.timeout
            ),
        };
        Err(self.secrets.strike(failure).into())
    }

    async fn request(
        &self,
        params: CallToolRequestParams,
        ctx: &ToolContext<'_>,
    ) -> Result<CallToolResult, ServiceError> {
        let mut reports = self.listener.0.subscribe();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let options = PeerRequestOptions::no_options();
        let mut pending = Pending(None);
        let handle =
            (pending.0).insert(self.peer.send_cancellable_request(request, options).await?);
        let response = loop {
            tokio::select! {
                biased;
                report = reports.recv() => {
                    if let Ok(report) = report && report.progress_token == handle.progress_token {
                        announce(report, ctx).await;
                    }
                }
                response = &mut handle.rx => break response,
            }
        };
        pending.0 = None;
        match response.map_err(|_| ServiceError::TransportClosed)?? {
            ServerResult::CallToolResult(result) => Ok(result),
            ServerResult::EmptyResult(_) => Ok(CallToolResult::default()),
            _ => Err(ServiceError::UnexpectedResponse),
        }
    }
}

async fn announce(report: ProgressNotificationParam, ctx: &ToolContext<'_>) {
    let data =
        json!({ "progress": report.progress, "total": report.total, "message": report.message });
    ctx.progress(data).await;
}

/// A request that has no response yet. If it is dropped, the server is told to stop work on it.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(handle.cancel(Some("the caller no longer waits".to_owned())));
        }
    }
}
