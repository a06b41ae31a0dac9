//! Test runs and installs take turns, in their repository and on the whole machine. `rules::capacity` calls on this.

use std::{collections::HashSet, path::Path};

use super::{blocker::Limit, pressure::Newcomer};
use crate::model::{
    Job, JobState, TestRunId, Time, World,
    job::{InstallTurn, Opening, Run},
    world::TestTurn,
};

impl World {
    /// Runs go in the order in which they asked, and trials last.
    pub(super) fn grant_test_turns(&mut self, now: Time) {
        let next = |world: &Self| world.line_of_tests().find(|(_, limit)| limit.is_none()).map(|(at, _)| at);
        while let Some(at) = next(self) {
            self.test_turns[at].granted = Some(now);
            self.count_warming_up(now);
        }
    }

    /// The places of the turns that wait, each with what it waits for. So that none starves, one that waits
    /// lets no later one have what it needs.
    fn line_of_tests(&self) -> impl Iterator<Item = (usize, Option<Limit<'_>>)> + use<'_> {
        let mut waiting: Vec<_> =
            self.test_turns.iter().enumerate().filter(|(_, turn)| turn.granted.is_none()).collect();
        waiting.sort_by_key(|(_, turn)| turn.is_trial);
        let mut held_repositories = HashSet::new();
        let mut held_machine = None;
        let line = waiting.into_iter().map(move |(at, turn)| {
            let is_held =
                held_repositories.contains(&turn.git_dir) || self.slots_taken_for(turn) >= turn.slots;
            if is_held {
                held_repositories.insert(&turn.git_dir);
                return (at, Some(Limit::Slots(turn.slots)));
            }
            let limit = held_machine.filter(|_| !turn.is_remote).or_else(|| self.limit_of_machine(turn));
            // One that sits out a shortage must not keep others from trying.
            if !turn.is_remote && turn.restarts == 0 {
                held_machine = limit;
            }
            (at, limit)
        });
        line.collect::<Vec<_>>().into_iter()
    }

    fn limit_of_machine(&self, turn: &TestTurn) -> Option<Limit<'_>> {
        if turn.is_remote {
            return self.machine.disk.as_ref().filter(|disk| disk.is_full).map(Limit::Disk);
        }
        let limit = self.max_tests(&turn.git_dir, turn.slots);
        if self.local_test_runs() >= limit {
            return Some(Limit::MaxTests(limit));
        }
        let is_alone = self.local_test_runs() == 0 && !self.jobs.awake().any(|job| self.is_busy(job));
        self.pressure_on(Newcomer { is_alone, restarts: turn.restarts }, 0)
    }

    fn max_tests(&self, git_dir: &Path, slots: usize) -> usize {
        let configured = self.limits.get(git_dir).and_then(|limits| limits.max_tests);
        configured.unwrap_or(self.machine.default_max_tests().max(slots))
    }

    pub(super) fn local_test_runs(&self) -> usize {
        self.test_turns.iter().filter(|turn| turn.granted.is_some() && !turn.is_remote).count()
    }

    /// To a trial, a train that is between two runs still has its slot.
    fn slots_taken_for(&self, turn: &TestTurn) -> usize {
        let granted =
            self.test_turns.iter().filter(|other| other.granted.is_some() && other.git_dir == turn.git_dir);
        let only_trials_run = granted.clone().all(|other| other.is_trial);
        granted.count()
            + usize::from(turn.is_trial && only_trials_run && self.has_moving_train(&turn.git_dir))
    }

    fn has_moving_train(&self, git_dir: &Path) -> bool {
        let jobs = self.jobs.awake().filter(|job| self.parent_in_train(job).is_none());
        let of_jobs = jobs.map(|job| (&job.repo, job.ticket()));
        let of_plans = self.plans.values().map(|plan| (&plan.repo, plan.ticket.as_ref()));
        of_jobs.chain(of_plans).any(|(repo, ticket)| {
            repo.git_dir == git_dir && ticket.is_some_and(|ticket| ticket.hold.is_none())
        })
    }

    /// Whether this trial's run must give up its turn, as a landing waits for that.
    pub fn must_give_way(&self, trial: TestRunId) -> bool {
        let Some(trial) = self.test_turns.iter().find(|turn| turn.id == trial) else { return false };
        let mut landings = self.line_of_tests().filter(|(at, _)| !self.test_turns[*at].is_trial);
        landings.any(|(at, limit)| {
            self.test_turns[at].git_dir == trial.git_dir
                || !trial.is_remote && matches!(limit, Some(Limit::MaxTests(_)))
        })
    }

    /// What this test run waits for.
    pub fn limit_on_test(&self, id: TestRunId) -> Option<Limit<'_>> {
        self.line_of_tests().find(|(at, _)| self.test_turns[*at].id == id)?.1
    }

    /// What keeps its install from beginning, or the next run of its repository's train or trials.
    pub(super) fn awaited_turn(&self, job: &Job) -> Option<Limit<'_>> {
        if job.agent.install_turn() == Some(InstallTurn::Waiting) {
            return Some(Limit::Installs(self.max_installs(job)));
        }
        let is_own = |(at, _): &(usize, _)| {
            let turn = &self.test_turns[*at];
            let awaits_it = if turn.is_trial {
                self.awaits_trial(job)
            } else {
                job.state() == JobState::ReadyToMerge || job.state() == JobState::Merging && turn.restarts > 0
            };
            turn.git_dir == job.repo.git_dir && awaits_it
        };
        self.line_of_tests().find(is_own)?.1
    }

    /// Work that has begun goes before new jobs, and each in the order in which it was started.
    pub(super) fn grant_install_turns(&mut self) {
        let needs_turn = |job: &Job| {
            let is_new = |run: &Run| !run.set_up && run.install.is_none();
            job.agent.is_starting()
                && job.agent.run().is_some_and(is_new)
                && job.settings().setup.has_installs()
        };
        self.jobs
            .edit_each(self.jobs.awake_where(needs_turn), |job| set_install_turn(job, InstallTurn::Waiting));

        let with_turn = |turn| self.jobs.awake().filter(move |job| job.agent.install_turn() == Some(turn));
        let mut line: Vec<_> = with_turn(InstallTurn::Waiting).collect();
        line.sort_by_key(|job| {
            (job.agent.run().map(|run| (run.opening == Opening::Task, run.started)), job.serial)
        });
        let under_way = with_turn(InstallTurn::Granted).count();
        let granted =
            line.into_iter().zip(under_way..).take_while(|(job, before)| *before < self.max_installs(job));
        let granted: Vec<_> = granted.map(|(job, _)| job.id).collect();
        self.jobs.edit_each(granted, |job| set_install_turn(job, InstallTurn::Granted));
    }

    fn max_installs(&self, job: &Job) -> usize {
        self.max_tests(&job.repo.git_dir, job.settings().recipe.slots)
    }
}

fn set_install_turn(job: &mut Job, turn: InstallTurn) {
    if let Some(run) = job.agent.run_mut() {
        run.install = Some(turn);
    }
}
