//! The MCP bridge: a stdio server that offers the daemon's API to agents as `mc_*` tools.
//!
//! It holds no state and no rules. Each call runs on its own, so a wait delays no other.

mod calls;
mod describe;
mod tool;
mod tools;

use std::{borrow::Cow, io, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ClientNotification, ClientRequest,
        ContentBlock, ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams,
        ProgressNotificationParam, ProtocolVersion, ServerCapabilities, ServerConfig, ServerResult,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::json;
use tonic::Status;

use self::tool::{Reply, Tool};
use crate::{
    client::{self, Client},
    model::text,
};

/// What `mission skill` prints.
pub const GUIDE: &str = include_str!("guide.md");

const INSTRUCTIONS: &str = "mission runs coding agents as jobs, each in its own git worktree and tmux pane. \
    To delegate: mc_launch (or mc_plan for jobs that depend on each other), mc_wait, mc_diff, mc_land, \
    mc_cleanup. Block in mc_wait instead of polling. If you are a job yourself, commit your work and call \
    mc_report when you finish or are stuck.";

/// Clients that time calls out start the clock again at each progress notification.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// Serves until standard input closes.
pub async fn serve(client: Client) -> io::Result<()> {
    let bridge = Handshake(Bridge { client, tools: tools::all() });
    // rmcp's own start-up gives up at the first stray message; its main loop takes `initialize` too.
    let running = rmcp::service::serve_directly(bridge, rmcp::transport::io::stdio_pipes(), None);
    running.waiting().await.map(drop).map_err(io::Error::other)
}

struct Bridge {
    client: Client,
    tools: Vec<Tool>,
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mission", crate::VERSION))
            .with_instructions(INSTRUCTIONS)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&ProtocolVersion::LATEST_WITH_INITIALIZE).into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let is_worker = !self.client.caller.job.is_empty();
        let usable = self.tools.iter().filter(|entry| entry.is_for_workers || !is_worker);
        Ok(ListToolsResult::with_all_items(usable.map(|entry| entry.listing.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let entry = self.find(&request.name)?;
        let program = context.client_info().unwrap_or_default().name;
        let client = self.client.for_mcp_call(&program, |key| context.meta.get(key));
        // Some agents show the model structured content in place of the text.
        let structured = client.caller.agent.is_empty();
        let outcome = tokio::select! {
            outcome = (entry.call)(&entry.listing, request.arguments.unwrap_or_default(), client) => outcome,
            () = keep_alive(&context) => Err(Status::cancelled("the call was cancelled")),
        };
        Ok(result(outcome, structured).into())
    }
}

impl Bridge {
    fn find(&self, name: &str) -> Result<&Tool, ErrorData> {
        self.tools.iter().find(|entry| entry.listing.name == name).ok_or_else(|| {
            let name = text::one_line(name, 100);
            let nearest = text::nearest(&name, self.tools.iter().map(|entry| &*entry.listing.name));
            let message = format!("there is no tool {name}; the nearest is {}", nearest.unwrap_or_default());
            ErrorData::invalid_params(message, None)
        })
    }
}

/// Returns when the call is cancelled. Until then it tells a client that asked that the call is alive.
async fn keep_alive(context: &RequestContext<RoleServer>) {
    let mut elapsed = Duration::ZERO;
    while tokio::time::timeout(HEARTBEAT, context.ct.cancelled()).await.is_err() {
        elapsed += HEARTBEAT;
        if let Some(token) = context.meta.get_progress_token() {
            #[expect(
                clippy::let_underscore_must_use,
                reason = "if the client has gone, the call is about to be cancelled anyway"
            )]
            let _ = context
                .peer
                .notify_progress(ProgressNotificationParam::new(token, elapsed.as_secs_f64()))
                .await;
        }
    }
}

/// A refusal is a result, not a protocol error, so that the model reads it and can mend its call.
fn result(outcome: Result<Reply, Status>, structured: bool) -> CallToolResult {
    let content = |said: &str| vec![ContentBlock::text(text::plain(said).trim_end())];
    let (mut result, json) = match outcome {
        Ok(reply) => (CallToolResult::success(content(&reply.text)), reply.json),
        Err(status) => {
            let reason = client::reason(&status).unwrap_or_else(|| "DAEMON_UNREACHABLE".to_owned());
            let said = format!("Error ({reason}): {}", status.message());
            let json = json!({ "error": { "reason": reason, "message": status.message() } });
            (CallToolResult::error(content(&said)), json)
        }
    };
    result.structured_content = structured.then_some(json);
    result
}

/// Turns `server/discover` away, whatever version it names. That sends clients on to `initialize`.
struct Handshake(Bridge);

impl rmcp::Service<RoleServer> for Handshake {
    async fn handle_request(
        &self,
        request: ClientRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<ServerResult, ErrorData> {
        match request.method() {
            "server/discover" => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "server/discover", None)),
            _ => self.0.handle_request(request, context).await,
        }
    }

    async fn handle_notification(
        &self,
        notification: ClientNotification,
        context: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.0.handle_notification(notification, context).await
    }

    fn get_info(&self) -> ServerConfig {
        ServerHandler::get_info(&self.0)
    }
}
