//! Follows one process until it ends: its exit, its screen, and how long it has been quiet.

use std::{io, sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::{
    engine::owners::panes::Panes,
    model::{
        Activity, Attention, Context, Exit, Job, Look, Notice, NoticeSource, Reason, Result, RunId, Time,
        agent::screen_rules::Rules,
        job::{InstallTurn, turns},
        rules::blocker::agent_blocker,
    },
    screen::{
        Bell, {self},
    },
    system::clock,
};

/// How long the screen must look idle before that counts.
const STEADY: Duration = Duration::from_millis(400);
/// An agent with hooks gets longer, so that its own word on a turn's end comes first.
const STEADY_WITH_HOOKS: Duration = Duration::from_secs(2);

/// What has been seen of one process so far.
struct Watch {
    look: Look,
    looked_so_since: Instant,
    /// The same by the wall clock, as hooks are stamped with that.
    looked_so_from: Time,
    bell: Option<Bell>,
    /// Its latest sign of life.
    last_sign: Instant,
    /// The silence since then has been warned of.
    warned: bool,
    installs_since: Option<Instant>,
    /// The last word of its work in the background, and when that came by a clock that stands still in sleep.
    background: Option<(Time, Instant)>,
}

impl Watch {
    fn new() -> Self {
        Self {
            look: Look::Unclear,
            looked_so_since: clock::instant(),
            looked_so_from: clock::now(),
            bell: None,
            last_sign: clock::instant(),
            warned: false,
            installs_since: None,
            background: None,
        }
    }

    fn steady_at(&self, job: &Job) -> Instant {
        let hooked = job.agent.run().is_some_and(|run| run.signals.last_hook.is_some());
        self.looked_so_since + if hooked { STEADY_WITH_HOOKS } else { STEADY }
    }

    fn warns_at(&self, job: &Job) -> Option<Instant> {
        // A message that is held back waits for a usage limit to end.
        let is_queued = !job.agent.is_mid_turn() && !job.agent.outbox().is_empty();
        let expected = job.is_at_work()
            && !job.agent.has_question()
            && job.agent.install_turn() != Some(InstallTurn::Waiting)
            && agent_blocker(job).is_none()
            && !matches!(job.agent.activity(), Activity::Idle | Activity::Parked)
            && !is_queued;
        if expected && !self.warned { self.last_sign.checked_add(job.settings().silence) } else { None }
    }

    /// An install that hangs goes on, but lets others pass.
    fn loses_turn_at(&self, job: &Job) -> Option<Instant> {
        let since = self.installs_since.filter(|_| job.agent.install_turn() == Some(InstallTurn::Granted))?;
        since.checked_add(job.settings().recipe.timeout)
    }

    fn completes_at(&self, job: &Job) -> Option<Instant> {
        let is_due = turns::completes_when_idle(job) && self.look != Look::Working;
        if is_due { self.last_sign.checked_add(job.settings().idle_threshold) } else { None }
    }

    /// Until when work in the background keeps the turn open.
    fn outlasts_at(&self, job: &Job) -> Option<Instant> {
        let (_, heard) = self.background.filter(|(word, _)| job.agent.background_since() == Some(*word))?;
        heard.checked_add(job.settings().silence).filter(|_| self.look != Look::Working)
    }

    fn note_background(&mut self, job: &Job) {
        let word = job.agent.background_since();
        if word != self.background.map(|(known, _)| known) {
            self.background = word.map(|word| (word, clock::instant()));
        }
    }

    /// What follows for the job from what has been seen by `at`.
    fn apply(&self, job: &mut Job, at: Instant, now: Time) -> Result<()> {
        job.apply_screen(&self.look, self.looked_so_from, at >= self.steady_at(job), now);
        if let Some(bell) = &self.bell {
            turns::hear_bell(job, bell.count, &bell.said, now);
        }
        if self.outlasts_at(job).is_some_and(|due| at >= due) {
            turns::outlast_background(job, now);
        }
        if self.warns_at(job).is_some_and(|due| at >= due) {
            let silence = humantime::format_duration(job.settings().silence);
            let warning =
                Notice::new(Attention::Warning, format!("it has shown no sign of life for {silence}"), now);
            job.raise_notice(Notice { source: NoticeSource::Silence, ..warning });
        } else if !self.warned {
            job.notice.take_if(|notice| notice.source == NoticeSource::Silence);
        }
        if self.completes_at(job).is_some_and(|due| at >= due) {
            job.complete(None, now)?;
        }
        Ok(())
    }
}

impl Panes {
    pub async fn watch(&self, run: RunId) -> Result<()> {
        let folder = self.folder(run);
        let line = match folder.listen() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return self.record_exit(run, Exit::Vanished).await;
            }
            line => line.or_fail(Reason::Storage, folder.path().display())?,
        };
        let Some(mut job) = self.job_of(run) else { return Ok(()) };
        let rules = &job.spec.agent.rules;
        let rules = if rules.is_empty() { None } else { Some(Rules::compile(rules)?) };
        let mut watch = Watch::new();
        let mut has_news = true;
        let mut is_setting_up = true;
        loop {
            if has_news && let Some(exit) = folder.exit()? {
                return self.record_exit(run, exit).await;
            }
            if has_news && is_setting_up && folder.is_set_up() {
                is_setting_up = false;
                self.end_install_turn(&job).await?;
                self.record_warnings(run).await?;
            }
            if job.agent.install_turn() == Some(InstallTurn::Granted) {
                if watch.installs_since.is_none() {
                    folder.grant_install_turn().or_fail(Reason::Storage, folder.path().display())?;
                    watch.installs_since = Some(clock::instant());
                }
                if watch.loses_turn_at(&job).is_some_and(|due| clock::instant() >= due) {
                    self.end_install_turn(&job).await?;
                }
            }
            if has_news {
                #[expect(clippy::let_underscore_must_use, reason = "mostly nobody listens")]
                let _ = self.redraws.send(run);
                watch.bell = screen::bell(folder.path());
            }
            if has_news && let Some(rules) = &rules {
                let look = rules.look(&self.frame(run).await?.evidence);
                if look != watch.look {
                    watch.look = look;
                    watch.looked_so_since = clock::instant();
                    watch.looked_so_from = clock::now();
                }
            }
            watch.note_background(&job);
            let at = clock::instant();
            // Most rounds change nothing, and trying on a copy spares them a transaction.
            let mut probe = Job::clone(&job);
            watch.apply(&mut probe, at, clock::now())?;
            if probe != *job {
                let same = |job: &Job| job.run_id() == Some(run);
                self.state
                    .update_job(
                        run.job,
                        |job, now| if same(job) { watch.apply(job, at, now) } else { Ok(()) },
                    )
                    .await?;
            }
            watch.warned |= watch.warns_at(&job).is_some_and(|due| at >= due);

            let steadies =
                matches!(watch.look, Look::Idle | Look::Failed { .. }).then(|| watch.steady_at(&job));

            let due = [
                steadies,
                watch.outlasts_at(&job),
                watch.loses_turn_at(&job),
                watch.warns_at(&job),
                watch.completes_at(&job),
            ]
            .into_iter()
            .flatten()
            .filter(|due| *due > at)
            .min();
            has_news = tokio::select! {
                is_alive = line.next() => {
                    if !is_alive {
                        return self.record_exit(run, folder.exit()?.unwrap_or(Exit::Vanished)).await;
                    }
                    true
                }
                _ = self.state.until(|world| !world.jobs.get(&run.job).is_some_and(|now| Arc::ptr_eq(now, &job))) => false,
                () = clock::sleep_until(due.unwrap_or(at)), if due.is_some() => false,
            };
            let Some(latest) = self.job_of(run) else { return Ok(()) };
            if has_news
                || latest.agent.run() != job.agent.run()
                || latest.attempts.report() != job.attempts.report()
            {
                watch.last_sign = clock::instant();
                watch.warned = false;
            }
            job = latest;
        }
    }

    /// The job, while this is its process and has not ended.
    pub(super) fn job_of(&self, run: RunId) -> Option<Arc<Job>> {
        self.state.job(run.job).ok().filter(|job| job.run_id() == Some(run) && job.agent.live_run().is_some())
    }

    async fn end_install_turn(&self, job: &Job) -> Result<()> {
        if job.agent.install_turn().is_none() {
            return Ok(());
        }
        let end = |job: &mut Job, now| {
            job.agent.run_mut().into_iter().for_each(|run| run.end_install_turn(now));
            Ok(())
        };
        self.state.update_job(job.id, end).await
    }
}
