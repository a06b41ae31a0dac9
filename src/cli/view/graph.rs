//! A plan's dependencies as a tree. Each job hangs under the dependency that is furthest from the
//! start, and names the others.

use std::collections::HashMap;

use crate::proto::Job;

/// Deeper branches are drawn at this depth, so that a long chain stays on the screen.
const MAX_DEPTH: usize = 10;

pub struct Node<'a> {
    /// The lines that lead to it.
    pub branch: String,
    pub job: &'a Job,
    /// The dependencies that its place does not show.
    pub also_after: Vec<&'a str>,
}

pub fn tree(jobs: &[Job]) -> Vec<Node<'_>> {
    let (roots, children) = spanning_forest(jobs);
    let mut nodes = Vec::new();
    // A job, its parent, the lines to its left, and whether it is its parent's last.
    let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, None, String::new(), true)).collect();
    while let Some((at, parent, margin, last)) = stack.pop() {
        let (fork, below) = match (parent, last) {
            (None, _) => ("", ""),
            (_, true) => ("└─ ", "   "),
            (_, false) => ("├─ ", "│  "),
        };
        let too_deep = margin.chars().count() >= MAX_DEPTH * 3;
        let shown = if too_deep { None } else { parent };
        let job = &jobs[at];
        let also_after =
            job.depends_on.iter().map(String::as_str).filter(|name| Some(*name) != shown).collect();
        nodes.push(Node { branch: format!("{margin}{fork}"), job, also_after });
        let margin = if too_deep { margin } else { margin + below };
        let next = children[at].iter().rev().enumerate();
        stack.extend(next.map(|(back, &child)| (child, Some(job.name.as_str()), margin.clone(), back == 0)));
    }
    nodes
}

/// Walks the jobs in the order that they can start. A job's parent is the dependency that frees it.
fn spanning_forest(jobs: &[Job]) -> (Vec<usize>, Vec<Vec<usize>>) {
    let places: HashMap<_, _> = jobs.iter().enumerate().map(|(at, job)| (job.name.as_str(), at)).collect();
    let mut dependants = vec![Vec::new(); jobs.len()];
    let mut unmet = vec![0; jobs.len()];
    for (at, job) in jobs.iter().enumerate() {
        for &dependency in job.depends_on.iter().filter_map(|name| places.get(name.as_str())) {
            dependants[dependency].push(at);
            unmet[at] += 1;
        }
    }
    let roots: Vec<_> = (0..jobs.len()).filter(|&at| unmet[at] == 0).collect();
    let mut children = vec![Vec::new(); jobs.len()];
    let mut ready = std::collections::VecDeque::from(roots.clone());
    while let Some(at) = ready.pop_front() {
        for &dependant in &dependants[at] {
            unmet[dependant] -= 1;
            if unmet[dependant] == 0 {
                children[at].push(dependant);
                ready.push_back(dependant);
            }
        }
    }
    (roots, children)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(name: &str, depends_on: &[&str]) -> Job {
        Job {
            name: name.into(),
            depends_on: depends_on.iter().map(|name| name.to_string()).collect(),
            ..Job::default()
        }
    }

    #[test]
    fn a_job_hangs_under_its_deepest_dependency_and_names_the_others() {
        let jobs = [
            job("e2e", &["api", "db"]),
            job("db", &[]),
            job("api", &["db"]),
            job("ui", &["db"]),
            job("docs", &[]),
        ];
        let drawn: Vec<_> = tree(&jobs)
            .iter()
            .map(|node| format!("{}{} {:?}", node.branch, node.job.name, node.also_after))
            .collect();
        assert_eq!(drawn, ["db []", "├─ api []", "│  └─ e2e [\"db\"]", "└─ ui []", "docs []"]);
    }

    #[test]
    fn a_long_chain_stays_narrow() {
        let jobs: Vec<_> = (1..=10_000).map(|n| job(&n.to_string(), &[&(n - 1).to_string()])).collect();
        let nodes = tree(&jobs);
        assert_eq!(nodes.len(), 10_000);
        assert_eq!(nodes[9_999].branch.chars().count(), MAX_DEPTH * 3 + 3);
        assert_eq!(nodes[9_999].also_after, ["9999"]);
    }
}
