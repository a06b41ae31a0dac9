//! Identifiers and instants, each a type of its own so that one cannot stand in for another.

use std::{fmt, ops::Deref, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::model::Result;

macro_rules! hex_id {
    ($(#[$meta:meta])* $name:ident, $digits:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(u64);

        impl $name {
            pub fn from_bits(bits: u64) -> Self {
                Self(bits & ((1 << (4 * $digits)) - 1))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{:01$x}", self.0, $digits)
            }
        }

        impl FromStr for $name {
            type Err = &'static str;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match u64::from_str_radix(text, 16) {
                    Ok(bits) if text.len() == $digits => Ok(Self(bits)),
                    _ => Err("not an id"),
                }
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> String {
                id.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = &'static str;
            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    };
}

hex_id!(JobId, 12);
hex_id!(PlanId, 8);
hex_id!(TrashId, 10);
hex_id!(TestRunId, 12);

macro_rules! text_id {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }
    };
}

text_id!(CommitId);
text_id!(TreeId);
text_id!(
    /// A local branch's name, without `refs/heads/`.
    Branch
);
text_id!(
    /// tmux's `%N`. A restarted server hands the same ids out again.
    PaneId
);

impl CommitId {
    pub fn short(&self) -> &str {
        self.get(..10).unwrap_or(self)
    }
}

impl Branch {
    pub fn full(&self) -> String {
        format!("refs/heads/{self}")
    }
}

/// A branch in another repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteBranch {
    /// A remote's name, or a URL.
    pub remote: String,
    pub branch: Branch,
}

impl RemoteBranch {
    /// The ref that tells where it was at the last fetch.
    pub fn tracking_ref(&self) -> String {
        format!("refs/remotes/{self}")
    }
}

impl fmt::Display for RemoteBranch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.remote, self.branch)
    }
}

/// One process of one job. As text it marks the pane, and names the folder that the runner uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RunId {
    pub job: JobId,
    pub number: u32,
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.job, self.number)
    }
}

impl FromStr for RunId {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (job, number) = text.split_once('-').ok_or("not a pane marker")?;
        Ok(Self { job: job.parse()?, number: number.parse().map_err(|_| "not a pane marker")? })
    }
}

/// A job or a plan, where either will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Owner {
    Job(JobId),
    Plan(PlanId),
}

/// Tells a request that is repeated from a new one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RequestKey {
    /// The client's own word for it. Empty if it gave none.
    #[serde(rename = "request_id")]
    pub id: String,
    /// A hash of what was asked for. Format 1 kept none.
    #[serde(rename = "request_hash")]
    pub hash: Option<u64>,
}

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub fn of_unix_seconds(seconds: f64) -> Time {
        Time((seconds * 1000.0) as i64)
    }

    pub fn plus(self, span: Duration) -> Time {
        Time(self.0.saturating_add(i64::try_from(span.as_millis()).unwrap_or(i64::MAX)))
    }

    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

/// FNV-1a: a hash that stays the same from release to release, for names on disk.
pub fn stable_hash(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
}
