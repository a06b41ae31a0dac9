//! Makes the branches of jobs that start at the same time with one run of git.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicBool, Ordering},
};

use super::Git;
use crate::{
    model::{
        error::Result,
        id::{Branch, CommitId},
    },
    system::process::lock_ignoring_poison,
};

/// The branches that have been ordered, and that nobody has yet tried to make.
#[derive(Default)]
pub struct NewBranches(Mutex<Vec<Weak<NewBranch>>>);

/// The order for one branch. Dropping it withdraws the order.
pub struct NewBranch {
    git: Git,
    name: String,
    pub at: CommitId,
    is_made: AtomicBool,
}

impl NewBranches {
    /// From now on, the branch may be made along with another.
    pub fn order(&self, git: &Git, branch: &Branch, at: &CommitId) -> Arc<NewBranch> {
        let order =
            NewBranch { git: git.clone(), name: branch.full(), at: at.clone(), is_made: false.into() };
        let order = Arc::new(order);
        lock_ignoring_poison(&self.0).push(Arc::downgrade(&order));
        order
    }

    /// Fails if the branch was there before its order. The calls for one repository must take turns.
    pub async fn make(&self, own: &NewBranch) -> Result<()> {
        if !own.is_made() {
            self.try_to_make_all(&own.git).await;
        }
        if own.is_made() { Ok(()) } else { own.git.create_ref(&own.name, &own.at).await }
    }

    /// If one of them cannot be made, none is. Each then gets a try, and an error, of its own.
    async fn try_to_make_all(&self, git: &Git) {
        let orders = self.take_orders_for(git);
        let refs: Vec<_> = orders.iter().map(|order| (&*order.name, &order.at)).collect();
        if refs.len() > 1 && git.create_refs(&refs).await.is_ok() {
            orders.iter().for_each(|order| order.is_made.store(true, Ordering::Relaxed));
        }
    }

    /// Takes the waiting orders whose git has the same folder and environment as this one.
    fn take_orders_for(&self, git: &Git) -> Vec<Arc<NewBranch>> {
        let mut waiting = lock_ignoring_poison(&self.0);
        let orders = waiting.drain(..).filter_map(|order| order.upgrade());
        let (taken, others): (Vec<_>, Vec<_>) =
            orders.partition(|order| order.git.dir == git.dir && order.git.env == git.env);
        waiting.extend(others.iter().map(Arc::downgrade));
        taken
    }
}

impl NewBranch {
    fn is_made(&self) -> bool {
        self.is_made.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::model::env::Env;

    /// A repository with one commit, in which git traces each of its runs to a file.
    async fn repository() -> (TempDir, Git, CommitId) {
        let dir = tempfile::tempdir().unwrap();
        let mut env = Env::default();
        env.set("PATH", std::env::var("PATH").unwrap());
        env.set("HOME", dir.path().display());
        env.set("GIT_CONFIG_NOSYSTEM", "1");
        env.set("GIT_TRACE", dir.path().join("trace").display());
        let git = Git::new(dir.path(), &env);
        git.git(["init", "-q"]).run().await.unwrap();
        let tree = git.write_tree().await.unwrap();
        let commit = git.plain_commit(&tree, &[], "Start").await.unwrap();
        (dir, git, commit)
    }

    fn branch(name: &str) -> Branch {
        Branch(name.to_owned())
    }

    #[tokio::test]
    async fn one_run_makes_all_that_are_still_ordered() {
        let (dir, git, commit) = repository().await;
        let branches = NewBranches::default();
        let [one, withdrawn, two] =
            ["one", "withdrawn", "two"].map(|name| branches.order(&git, &branch(name), &commit));
        drop(withdrawn);
        branches.make(&one).await.unwrap();
        branches.make(&two).await.unwrap();

        let trace = std::fs::read_to_string(dir.path().join("trace")).unwrap();
        assert_eq!(trace.matches("git update-ref").count(), 1, "{trace}");
        assert_eq!(git.branches().await.unwrap().len(), 2);
        assert!(git.is_our_branch(&branch("one")).await.unwrap());
        assert!(git.is_our_branch(&branch("two")).await.unwrap());
    }

    #[tokio::test]
    async fn a_name_that_is_taken_fails_only_its_own_order() {
        let (_dir, git, commit) = repository().await;
        git.create_ref(&branch("taken").full(), &commit).await.unwrap();
        let branches = NewBranches::default();
        let [before, taken, after] =
            ["before", "taken", "after"].map(|name| branches.order(&git, &branch(name), &commit));
        branches.make(&before).await.unwrap();
        assert!(branches.make(&taken).await.unwrap_err().message.contains("refs/heads/taken"));
        branches.make(&after).await.unwrap();
        assert_eq!(git.branches().await.unwrap().len(), 3);
    }
}
