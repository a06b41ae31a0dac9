//! Asks the system whether a block of ports is in use. Nothing here listens on a port, or connects to one.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::{
    io::Errno,
    net::{AddressFamily, SocketType, bind, socket, sockopt},
};

use crate::{model::services::PORTS_IN_A_BLOCK, system::platform::is_like_macos};

const ALL_ADDRESSES: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::UNSPECIFIED), IpAddr::V6(Ipv6Addr::UNSPECIFIED)];
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// Whether some process listens on one of the ports from `first` on, or another daemon gives them out.
/// If not, they are this daemon's from now on.
pub fn is_held(first: u16) -> bool {
    (first..first + PORTS_IN_A_BLOCK).any(is_taken) || !claim(first)
}

/// Keeps other daemons, such as other users', from giving out this block before our job listens on it.
/// Returns false if one of them was first.
#[cfg(target_os = "linux")]
pub fn claim(first: u16) -> bool {
    use std::{
        collections::BTreeMap,
        os::{
            linux::net::SocketAddrExt,
            unix::net::{SocketAddr, UnixDatagram},
        },
        sync::Mutex,
    };

    // Like a port, the name of an abstract socket is one for the whole machine, and ends with its process.
    static CLAIMS: Mutex<BTreeMap<u16, UnixDatagram>> = Mutex::new(BTreeMap::new());
    let mut claims = super::lock_ignoring_poison(&CLAIMS);
    let name = SocketAddr::from_abstract_name(format!("mission-ports-{first}"));
    match name.and_then(|name| UnixDatagram::bind_addr(&name)) {
        Ok(socket) => drop(claims.insert(first, socket)),
        Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => return claims.contains_key(&first),
        // At worst a service then finds its port taken, and says so.
        Err(_) => {}
    }
    true
}

/// Without abstract sockets, a service that finds its port taken says so.
#[cfg(not(target_os = "linux"))]
pub fn claim(_first: u16) -> bool {
    true
}

pub fn is_taken(port: u16) -> bool {
    // macOS lets a socket bind all addresses while another holds one of them.
    let single: &[IpAddr] = if is_like_macos() { &LOOPBACK } else { &[] };
    let mut addresses = ALL_ADDRESSES.iter().chain(single);
    addresses.any(|ip| try_bind(SocketAddr::new(*ip, port)) == Err(Errno::ADDRINUSE))
}

fn try_bind(address: SocketAddr) -> Result<(), Errno> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let probe = socket(family, SocketType::STREAM, None)?;
    // With this, two probes at once do not take each other for a server.
    sockopt::set_socket_reuseaddr(&probe, true)?;
    bind(&probe, &address)
}
