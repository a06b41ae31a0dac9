//! The MCP bridge.

pub async fn serve(_client: crate::client::Client) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
