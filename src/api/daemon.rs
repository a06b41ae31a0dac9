//! `DaemonService`.

use tonic::{Request, Response};

use super::{Api, Reply, convert};
use crate::{
    engine::{status_line::register_tmux, supervise::hook::pane_viewed},
    model::{Context, Reason, Result, RunId},
    proto::{daemon_service_server::DaemonService, *},
};

fn run(request: &Request<PaneEvent>) -> Result<RunId> {
    request.get_ref().marker.parse().or_fail(Reason::BadRequest, "the marker")
}

#[tonic::async_trait]
impl DaemonService for Api {
    async fn status(&self, _: Request<DaemonStatusRequest>) -> Reply<DaemonStatusReply> {
        let home = &self.engine.home;
        let socket = convert::path(&home.socket());
        let log = convert::path(&home.log());
        let reply =
            DaemonStatusReply { pid: std::process::id(), socket, version: crate::VERSION.to_owned(), log };
        self.read(async { Ok(reply) }).await
    }

    async fn stop(&self, _: Request<DaemonStopRequest>) -> Reply<DaemonStopReply> {
        self.stopping.cancel();
        Ok(Response::new(DaemonStopReply { pid: std::process::id() }))
    }

    async fn register_tmux(&self, request: Request<RegisterTmuxRequest>) -> Reply<RegisterTmuxReply> {
        self.to_the_end(|engine| async {
            register_tmux(engine, request.into_inner().tmux_socket.into())
                .await
                .map(|()| RegisterTmuxReply {})
        })
        .await
    }

    async fn pane_died(&self, request: Request<PaneEvent>) -> Reply<PaneEventReply> {
        self.to_the_end(|engine| async move {
            engine.panes.pane_died(run(&request)?).await.map(|()| PaneEventReply {})
        })
        .await
    }

    async fn pane_viewed(&self, request: Request<PaneEvent>) -> Reply<PaneEventReply> {
        self.to_the_end(|engine| async move {
            pane_viewed(engine, run(&request)?).await.map(|()| PaneEventReply {})
        })
        .await
    }
}
