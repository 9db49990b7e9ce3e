//! A policy as a profile for macOS's `sandbox-exec`, in which the last rule that matches decides.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Network, Policy};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Launch Services, Apple events and launchd would start a program outside the sandbox.
const OPENING: &str = r#"(version 1)
(allow default)
(deny file-write*)
(deny signal)
(allow signal (target same-sandbox))
(deny lsopen appleevent-send job-creation)
(allow file-write* (regex #"^/dev/(null|zero|u?random|tty.*|ptmx|dtracehelper|fd/.*)$"))"#;

const SOCKETS: &str = r#"(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))"#;

pub fn profile(policy: &Policy) -> String {
    let mut lines = vec![OPENING.to_owned()];
    let hidden = policy.hidden.iter().map(|path| ("deny", path));
    let reads = hidden.chain(policy.readable.iter().map(|path| ("allow", path)));
    for (verdict, path) in reads.sorted_by_key(|(_, path)| path.as_os_str().len()) {
        // Folders can be listed, as on Linux: a shell lists those above it to find where it is.
        let files = format!("(require-all {} (vnode-type REGULAR-FILE))", below(path));
        lines.push(format!("({verdict} file-read-data {files})"));
    }
    for path in policy.writable.iter().chain(&policy.shared) {
        lines.push(format!("(allow file-read-data file-write* {})", below(path)));
    }
    if let Network::Only(ports) = &policy.network {
        lines.push("(deny network-outbound network-inbound network-bind (local ip))".to_owned());
        lines.push("(deny network-outbound (remote ip))".to_owned());
        for address in ports.clone().map(|port| format!("ip \"localhost:{port}\"")) {
            lines.push(format!("(allow network-bind network-inbound (local {address}))"));
            lines.push(format!("(allow network-outbound (remote {address}))"));
        }
    }
    lines.push(SOCKETS.to_owned());
    let own =
        |path: &PathBuf| format!("(allow network-outbound (remote unix-socket {}))", below(path));
    lines.extend(policy.writable.iter().map(own));
    lines.join("\n")
}

fn below(path: &Path) -> String {
    format!("(subpath \"{}\")", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearer_rule_comes_later_and_a_path_stays_text() {
        let profile = profile(&Policy {
            writable: vec![r#"/w") (allow default) ("\"#.into()],
            hidden: vec!["/r/v/key".into(), "/r".into()],
            readable: vec!["/r/v".into()],
            network: Network::Only(20000..20001),
            ..Policy::default()
        });
        let in_order = [
            "(deny file-write*)",
            r#"(deny file-read-data (require-all (subpath "/r")"#,
            r#"(allow file-read-data (require-all (subpath "/r/v")"#,
            r#"(deny file-read-data (require-all (subpath "/r/v/key")"#,
            r#"file-write* (subpath "/w\") (allow default) (\"\\"))"#,
            "(deny network-outbound (remote ip))",
            r#"(allow network-outbound (remote ip "localhost:20000"))"#,
        ];
        assert!(in_order.map(|rule| profile.find(rule).expect(rule)).is_sorted(), "{profile}");
    }
}
