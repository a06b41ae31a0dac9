//! Asks the system whether a block of ports is in use. Nothing here listens or connects.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::{
    io::Errno,
    net::{AddressFamily, SocketType, bind, socket, sockopt},
};

use crate::{model::world::ports::PORTS_IN_A_BLOCK, system::platform::is_like_macos};

const ALL_ADDRESSES: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::UNSPECIFIED), IpAddr::V6(Ipv6Addr::UNSPECIFIED)];
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// Whether some process listens on one of the ports from `first` on.
pub fn is_held(first: u16) -> bool {
    // macOS lets a socket bind all addresses while another holds one of them.
    let single: &[IpAddr] = if is_like_macos() { &LOOPBACK } else { &[] };
    let is_taken = |port| {
        let mut addresses = ALL_ADDRESSES.iter().chain(single);
        addresses.any(|ip| try_bind(SocketAddr::new(*ip, port)) == Err(Errno::ADDRINUSE))
    };
    (first..first + PORTS_IN_A_BLOCK).any(is_taken)
}

fn try_bind(address: SocketAddr) -> Result<(), Errno> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let probe = socket(family, SocketType::STREAM, None)?;
    // With this, two probes at once do not take each other for a server.
    sockopt::set_socket_reuseaddr(&probe, true)?;
    bind(&probe, &address)
}
