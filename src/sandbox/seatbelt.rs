//! The sandbox on macOS. It has no network of its own, so a command reaches every port of this machine.

use std::ffi::OsString;

use super::{
    Network,
    view::{Access, View},
};

const BASE: &str = r#"(version 1)
(allow default)
(deny file-write* network* appleevent-send lsopen job-creation)
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.securityd.xpc"))
(deny signal)
(allow signal (target same-sandbox))
(allow file-write* (literal "/dev/null") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

const OUTSIDE: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
"#;

/// The words to put before a command. Paths are parameters, so that none is read as a part of the profile.
pub fn words(view: &View, network: &Network) -> Vec<OsString> {
    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    let mut profile = BASE.to_owned() + if matches!(network, Network::Outside) { OUTSIDE } else { "" };
    for (number, (path, access)) in view.rules().enumerate() {
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        words.extend(["-D".into(), parameter]);
        let rules: &[&str] = match access {
            Access::Hidden => &["deny file-read-data file-write*"],
            Access::Read => &["allow file-read-data", "deny file-write*"],
            Access::Write => &["allow file-read-data file-write* network*"],
        };
        profile.extend(rules.iter().map(|rule| format!("({rule} (subpath (param \"P{number}\")))\n")));
    }
    words.extend(["-p".into(), profile.into()]);
    words
}
