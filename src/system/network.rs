//! Tells the failures of the network that pass from those that last, and tries again after the first kind.

use std::time::Duration;

use super::clock;
use crate::model::{
    Result,
    pattern::{Pattern, pattern},
};

/// As git, ssh, curl and Go's HTTP client word them.
static PASSES: Pattern = pattern(
    r"(?i)\b(HTTP|error:?|status code:?) (5\d\d|429)\b|bad gateway|service unavailable|something went wrong|rate limit|submitted too quickly|timed out|timeout|could not resolve host|no such host|name resolution|error connecting to|network is unreachable|connection (reset|refused|closed)|(unexpected|early) EOF|: EOF",
);

const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];

pub fn passes(complaint: &str) -> bool {
    PASSES.is_match(complaint)
}

/// For a request that is safe to repeat.
pub async fn patiently<T, Request: Future<Output = Result<T>>>(request: impl Fn() -> Request) -> Result<T> {
    for pause in PAUSES {
        let started = clock::instant();
        match request().await {
            // One that has hung for long is left to the caller.
            Err(error) if error.is_passing && clock::instant() - started < Duration::from_secs(15) => {
                clock::sleep(pause).await
            }
            outcome => return outcome,
        }
    }
    request().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_passes_and_a_refusal_does_not() {
        let outages = [
            "pull request create failed: HTTP 502: Bad Gateway (https://ghe.test/api/graphql)",
            "fatal: unable to access 'https://ghe.test/': The requested URL returned error: 503",
            "ssh: Could not resolve hostname ghe.test: Temporary failure in name resolution",
            "Post \"https://ghe.test/api/graphql\": EOF",
        ];
        let refusals = [
            "HTTP 401: Bad credentials",
            "Permission denied (publickey).",
            "! [remote rejected] (hook declined)",
        ];
        assert!(outages.into_iter().all(passes));
        assert!(!refusals.into_iter().any(passes));
    }
}
