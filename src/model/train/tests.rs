//! The scheduler's promises, and what its searches cost.

use proptest::{prelude::*, test_runner::RngSeed};

use super::simulation::{Entries, Log, Report, Scenario};

const REPORTS: [Report; 5] =
    [Report::None, Report::True, Report::JunitOnly, Report::PassesAlone, Report::FailsAlone];

fn scenarios() -> impl Strategy<Value = Scenario> {
    use prop::{
        collection::{btree_set, vec},
        sample::select,
    };
    (1..20usize).prop_flat_map(|entries| {
        let faults = (vec(btree_set(0..entries, 1..=2), 0..4), vec((0..entries, 0..entries), 0..4));
        let limits = (1..5usize, select(vec![1, 2, 5, 32]));
        let log = prop_oneof![
            Just(Log::Nobody),
            Just(Log::Culprits),
            Just(Log::FirstCulprit),
            (1..6usize).prop_map(Log::Innocents),
            btree_set(0..entries, 1..8).prop_map(Log::Always),
        ];
        let gate = (log, select(REPORTS.to_vec()), any::<bool>());
        (faults, prop::option::weighted(0.2, 0..=entries), gate, limits, vec(0..60usize, 0..80)).prop_map(
            move |((breaks, conflicts), mender, (log, report, has_several_checks), (slots, batch), dice)| {
                Scenario {
                    entries,
                    breaks,
                    conflicts,
                    mender,
                    log,
                    report,
                    has_several_checks,
                    slots,
                    batch,
                    dice,
                    ..Default::default()
                }
            },
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn only_passed_trees_land_no_innocent_is_ejected_and_all_are_settled(scenario in scenarios()) {
        let outcome = scenario.run();
        prop_assert_eq!(outcome.landed.len() + outcome.ejected.len() + outcome.held.len(), scenario.entries);
        prop_assert_eq!(outcome.wronged, Entries::new());
        prop_assert!(outcome.longest_step <= scenario.batch);
        // Jobs stay in the queue only on a red base that none of them mends.
        prop_assert!(outcome.held.is_empty() || !scenario.passes(&outcome.landed));
        for entry in outcome.held {
            prop_assert!(!scenario.passes(&(&outcome.landed | &[entry].into())));
        }
    }

    #[test]
    fn every_search_ends_however_flaky_the_tests_are(scenario in scenarios(), flakiness in 0.0..0.9, seed: u64) {
        let outcome = Scenario { flakiness, seed, ..scenario.clone() }.run();
        prop_assert_eq!(outcome.landed.len() + outcome.ejected.len() + outcome.held.len(), scenario.entries);
    }

    #[test]
    fn an_outage_convicts_nobody_whenever_it_begins_and_ends(scenario in scenarios(), start in 0..12usize, length in 1..30usize) {
        let outcome = Scenario { outage: start..start + length, mender: None, ..scenario.clone() }.run();
 let in_a_break: Entries = scenario.breaks.into_iter().flatten().collect();
 prop_assert_eq!(&outcome.wronged - &in_a_break, Entries::new());
    }
}

fn landed_at_once(entries: usize, culprits: &[usize]) -> Scenario {
    let breaks = culprits.iter().map(|culprit| [*culprit].into()).collect();
    Scenario { entries, breaks, slots: 1, batch: 32, is_one_request: true, ..Default::default() }
}

#[test]
fn a_test_that_fails_one_time_in_five_ejects_fewer_than_one_innocent_in_a_hundred() {
    for report in REPORTS.into_iter().filter(|report| *report != Report::None) {
        for (entries, rounds) in [(1, 20_000), (8, 500)] {
            let flaky =
                |seed| Scenario { report, flakiness: 0.2, seed, ..landed_at_once(entries, &[]) }.run();
            let wronged: usize = (0..rounds).map(|seed| flaky(seed).wronged.len()).sum();
            assert!(
                wronged * 100 < entries * rounds as usize,
                "{wronged} in {rounds} rounds of {entries}, with {report:?}"
            );
        }
    }
}

#[test]
fn a_test_that_is_known_to_fail_every_other_time_ejects_few_innocents() {
    let flaky = |seed| {
        Scenario {
            report: Report::True,
            flakiness: 0.5,
            is_flake_known: true,
            seed,
            ..landed_at_once(1, &[])
        }
        .run()
    };
    let wronged: usize = (0..5000).map(|seed| flaky(seed).wronged.len()).sum();
    assert!(wronged < 100, "{wronged} of 5,000");
}

#[test]
fn with_reports_culprits_cost_little_more_than_two_suites() {
    let mut random = fastrand::Rng::with_seed(1);
    for (count, bound) in [(0, 1.0), (1, 2.15), (3, 2.5)] {
        for _ in 0..30 {
            let culprits = random.choose_multiple(0..32, count);
            let outcome = Scenario { report: Report::True, ..landed_at_once(32, &culprits) }.run();
            assert_eq!(outcome.ejected, culprits.iter().copied().collect());
            assert!(outcome.suites <= bound + 0.001, "{} suites for {culprits:?}", outcome.suites);
        }
    }
}

#[test]
fn of_two_jobs_that_fail_only_together_the_first_lands() {
    let outcome =
        Scenario { report: Report::True, breaks: vec![[3, 20].into()], ..landed_at_once(32, &[]) }.run();
    assert_eq!((outcome.ejected, outcome.landed.len()), ([20].into(), 31));
    assert!(outcome.suites < 3.2, "{} suites", outcome.suites);
}

#[test]
fn without_reports_a_log_that_names_the_culprits_saves_runs_and_a_misleading_one_costs_few() {
    let mut random = fastrand::Rng::with_seed(1);
    // The most runs for 32 jobs, with one culprit and with three.
    let bounds = [
        (Log::Culprits, [4, 11]),
        (Log::Nobody, [9, 25]),
        (Log::Innocents(1), [11, 28]),
        (Log::Innocents(3), [11, 28]),
    ];
    for (log, bounds) in bounds {
        for (count, bound) in [1, 3].into_iter().zip(bounds) {
            for _ in 0..50 {
                let culprits = random.choose_multiple(0..32, count);
                let outcome = Scenario { log: log.clone(), ..landed_at_once(32, &culprits) }.run();
                assert!(outcome.runs <= bound, "{} runs for {culprits:?} with {log:?}", outcome.runs);
            }
        }
    }
}

#[test]
fn green_jobs_behind_a_running_test_share_one_more_run() {
    assert_eq!(Scenario { is_one_request: false, ..landed_at_once(17, &[]) }.run().runs, 2);
}

#[test]
fn a_batch_of_one_tests_every_merge_commit_once() {
    assert_eq!(Scenario { entries: 9, slots: 3, batch: 1, ..Default::default() }.run().runs, 9);
}

#[test]
fn the_job_that_mends_a_red_base_lands_from_behind_a_culprit() {
    let outcome = Scenario { mender: Some(2), ..landed_at_once(3, &[0]) }.run();
    assert_eq!((outcome.landed, outcome.ejected), ([1, 2].into(), [0].into()));
}
