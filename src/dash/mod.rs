//! The dashboard.

pub async fn run(_client: crate::client::Client, _all: bool) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
