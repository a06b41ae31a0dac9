//! The MCP bridge.

/// What `mission skill` prints.
pub const GUIDE: &str = include_str!("guide.md");

pub async fn serve(_client: crate::client::Client) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
