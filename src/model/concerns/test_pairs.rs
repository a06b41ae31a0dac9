//! Tells which test after a change is which test before it, though it was moved, renamed or edited.

use std::collections::{HashMap, HashSet, VecDeque};

use super::test_cases::TestCase;

/// The share of its words that a renamed test must have kept.
const LIKENESS: f64 = 0.75;
/// Comparing each test with each other stops here.
const MAX_COMPARISONS: usize = 250_000;

type Key<'a> = (&'a str, &'a str, &'a [String]);

/// Each test of `before`, with what has become of it.
pub fn pair<'a>(
    before: &[&'a TestCase],
    after: &[&'a TestCase],
) -> Vec<(&'a TestCase, Option<&'a TestCase>)> {
    let mut pairs: Vec<_> = before.iter().map(|test| (*test, None)).collect();
    let mut unclaimed: Vec<_> = after.iter().copied().map(Some).collect();
    let surest_first: [fn(&TestCase) -> Key; 5] = [
        |test| (&test.path, &test.name, &test.body),
        |test| ("", &test.name, &test.body),
        |test| (&test.path, &test.name, &[]),
        |test| ("", "", &test.body),
        |test| ("", &test.name, &[]),
    ];
    for key in surest_first {
        let mut places = HashMap::<Key, VecDeque<usize>>::new();
        for (place, test) in after.iter().enumerate().filter(|(place, _)| unclaimed[*place].is_some()) {
            places.entry(key(test)).or_default().push_back(place);
        }
        for (old, new) in pairs.iter_mut().filter(|(_, new)| new.is_none()) {
            let place = places.get_mut(&key(old)).and_then(VecDeque::pop_front);
            *new = place.and_then(|place| unclaimed[place].take());
        }
    }

    let mut candidates: Vec<_> = unclaimed.into_iter().flatten().map(|test| (test, words(test))).collect();
    let affordable = MAX_COMPARISONS / candidates.len().max(1);
    for (old, new) in pairs.iter_mut().filter(|(_, new)| new.is_none()).take(affordable) {
        let own = words(old);
        let likeness = |other: &HashSet<&String>| {
            own.intersection(other).count() as f64 / own.union(other).count().max(1) as f64
        };
        let scores = candidates.iter().map(|(_, words)| likeness(words)).enumerate();
        let best = scores.filter(|(_, score)| *score >= LIKENESS).max_by(|a, b| a.1.total_cmp(&b.1));
        *new = best.map(|(place, _)| candidates.swap_remove(place).0);
    }
    pairs
}

fn words(test: &TestCase) -> HashSet<&String> {
    test.body.iter().filter(|token| token.contains(char::is_alphanumeric)).collect()
}
