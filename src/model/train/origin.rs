//! Finds the commit at which a red target began to fail.

#[derive(Debug, PartialEq)]
pub enum Origin {
    /// Test the commit at this index.
    Test(usize),
    /// It fails at this index, and passes on that commit's parent.
    At(usize),
    /// It fails on the oldest of them too.
    Earlier,
}

/// `passes` has what is known of the target's commits, newest first. The first is its tip, which fails.
pub fn find(passes: &[Option<bool>]) -> Origin {
    let green = passes.iter().position(|passes| *passes == Some(true));
    let red = passes[..green.unwrap_or(passes.len())].iter().rposition(Option::is_some).unwrap_or(0);
    match green {
        Some(green) if green == red + 1 => Origin::At(red),
        Some(green) => Origin::Test(red.midpoint(green)),
        None if red + 1 >= passes.len() => Origin::Earlier,
        // A break is most often recent, so the steps back start short.
        None => Origin::Test((red * 2).clamp(1, passes.len() - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_of_64_commits_is_found_in_at_most_twelve_runs() {
        for broken in 0..64 {
            let mut passes = vec![None; 64];
            passes[0] = Some(false);
            while let Origin::Test(at) = find(&passes) {
                assert_eq!(passes[at].replace(at > broken), None);
            }
            assert_eq!(find(&passes), if broken < 63 { Origin::At(broken) } else { Origin::Earlier });
            assert!(passes.iter().flatten().count() <= 13);
        }
    }
}
