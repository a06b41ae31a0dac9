//! Why a turn ended in an error, and so whether waiting can help.

use serde::{Deserialize, Serialize};

use crate::model::{
    Time,
    pattern::{Pattern, pattern},
    text, words,
};

words! {
    pub enum FaultKind {
        /// An overload, a lost connection, or a limit on requests for each minute.
        Passing,
        /// The account has used its allowance.
        Limit,
        /// A sign-in or billing problem.
        Account,
        Unknown,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub resets_at: Option<Time>,
}

/// The agents' error codes and messages. The first row that matches decides.
static SIGNS: [(FaultKind, Pattern); 4] = [
    (FaultKind::Passing, pattern("(?i)not your usage limit")),
    (
        FaultKind::Account,
        pattern(
            "(?i)authenticat|unauthori[sz]ed|oauth_org|account_on_hold|verification_required|credential|billing\
             |insufficient_quota|credit balance|invalid.api.key|/login|sign in|\\b40[123]\\b",
        ),
    ),
    (
        FaultKind::Limit,
        pattern(
            "(?i)usage.limit|hit your .{0,30}limit|(daily|weekly|monthly) (limit|quota)|your current quota\
             |exhausted your|resource_exhausted|out of (extra )?usage",
        ),
    ),
    (
        FaultKind::Passing,
        pattern(
            "(?i)rate.?limit|overload|capacity|high demand|server.error|too.many|time.?out|timed out|connection\
             |disconnected|network|unavailable|fetch failed|max_output_tokens|\\b(408|429|5\\d\\d)\\b",
        ),
    ),
];

static DELAY: Pattern = pattern(r"(?i)(?:retry|reset) after ((?:[\d.]+(?:ms|[hms]))+)");

impl Fault {
    /// `code` is the agent's own name for the error, if it has one.
    pub fn read(code: &str, message: &str, now: Time) -> Self {
        let message = text::one_line(if message.is_empty() { code } else { message }, 600);
        let delay = DELAY.captures(&message).and_then(|found| humantime::parse_duration(&found[1]).ok());
        if let Some(delay) = delay {
            return Self::limit(&message, Some(now.plus(delay)));
        }
        let said = format!("{code} {message}");
        let kind =
            SIGNS.iter().find(|(_, sign)| sign.is_match(&said)).map_or(FaultKind::Unknown, |(kind, _)| *kind);
        Self { kind, message, resets_at: None }
    }

    pub fn limit(message: &str, resets_at: Option<Time>) -> Self {
        Self { kind: FaultKind::Limit, message: text::one_line(message, 600), resets_at }
    }

    /// Whether this account of an error tells more than an earlier one of the same error.
    pub fn adds_to(&self, known: &Self) -> bool {
        let names_the_kind = known.kind == FaultKind::Unknown && self.kind != FaultKind::Unknown;
        names_the_kind || self.resets_at.is_some() && known.resets_at.is_none()
    }

    /// "a usage limit: You've hit your 5-hour limit".
    pub fn describe(&self) -> String {
        let what = match self.kind {
            FaultKind::Passing => "a passing fault",
            FaultKind::Limit => "a usage limit",
            FaultKind::Account => "a sign-in or billing problem",
            FaultKind::Unknown => "an error",
        };
        if self.message.is_empty() { what.to_owned() } else { format!("{what}: {}", self.message) }
    }
}

#[cfg(test)]
mod tests {
    use super::{FaultKind::*, *};

    #[test]
    fn the_agents_own_words_tell_the_kinds_apart() {
        for (code, message, kind) in [
            ("rate_limit", "You've hit your 5-hour limit · resets 10:16am (UTC)", Limit),
            ("rate_limit", "API Error: Request rejected (429)", Passing),
            ("server_error", "API Error: Repeated 529 Overloaded errors.", Passing),
            ("authentication_failed", "", Account),
            ("billing_error", "Credit balance is too low", Account),
            (
                "usage_limit_exceeded",
                "You’ve hit your usage limit. Purchase more credits or try again",
                Limit,
            ),
            ("usage_limit_exceeded", "Quota exceeded. Check your plan and billing details.", Account),
            ("server_overloaded", "Selected model is at capacity.", Passing),
            ("", "exceeded retry limit, last status: 429 Too Many Requests", Passing),
            ("", "Usage limit reached for all Pro models.", Limit),
            ("model_not_found", "There is no such model", Unknown),
        ] {
            assert_eq!(Fault::read(code, message, Time(0)).kind, kind, "{code} {message}");
        }
    }

    #[test]
    fn a_stated_delay_is_a_reset_time_whatever_else_is_said() {
        let read = |message| Fault::read("", message, Time(1000)).resets_at;
        assert_eq!(read("Check your billing details. Suggested retry\n after 7197s."), Some(Time(7_198_000)));
        assert_eq!(read("Suggested retry after 7197.52s."), Some(Time(7_198_520)));
        assert_eq!(read("Your quota will reset after 1h0m2s."), Some(Time(3_603_000)));
    }
}
