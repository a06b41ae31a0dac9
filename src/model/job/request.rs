//! A request that a job's work leave its worktree. It is stored whole and dropped whole, and no rule edits it.

use serde::{Deserialize, Serialize};

use crate::model::{Branch, History, LandAs, Recipe};

/// What it leaves unsaid comes from the job's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LandRequest {
    /// The branch that was named. `None`: the job's own target, wherever that is by then.
    pub into: Option<Branch>,
    pub land_as: LandAs,
    /// Its pull request is to be followed.
    pub follow: bool,
    pub tests: Tests,
    pub history: Option<History>,
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Tests {
    /// The train runs those that the job started with.
    #[default]
    Own,
    /// The train runs these, as the job's own cannot judge it.
    Replaced(Box<Recipe>),
    /// `merge` and `pr`. The work takes no place in the train, and is delivered while the caller waits.
    Skip,
}

impl LandRequest {
    pub fn to(land_as: LandAs) -> Self {
        Self { land_as, ..Self::default() }
    }

    /// The job's branch is pushed with the commits that it has.
    pub fn pushes_as_it_is(&self) -> bool {
        self.land_as == LandAs::Pr && self.tests == Tests::Skip
    }
}
