//! A plan's dependency graph, over job indexes.

use std::collections::HashMap;

use crate::model::{Name, Result, refuse, text};

pub struct Graph {
    /// For each job, the jobs that it depends on.
    pub parents: Vec<Vec<usize>>,
    /// Every job after all that it depends on.
    order: Vec<usize>,
}

impl Graph {
    /// Refuses duplicate names, unknown dependencies and cycles.
    pub fn build(jobs: &[(&Name, &[String])]) -> Result<Self> {
        let mut index = HashMap::new();
        for (at, (name, _)) in jobs.iter().enumerate() {
            if index.insert(&***name, at).is_some() {
                refuse!(BadPlan, "duplicate job name \"{name}\"");
            }
        }
        let mut parents = vec![Vec::new(); jobs.len()];
        let mut children = vec![Vec::new(); jobs.len()];
        for (at, (name, wanted)) in jobs.iter().enumerate() {
            for dependency in *wanted {
                let Some(&parent) = index.get(dependency.as_str()) else {
                    let nearest =
                        text::nearest(dependency, index.keys().copied().filter(|other| *other != &***name));
                    let hint =
                        nearest.map(|other| format!("; the nearest name is \"{other}\"")).unwrap_or_default();
                    refuse!(BadPlan, "job \"{name}\" has an unknown dependency {dependency:?}{hint}");
                };
                if !parents[at].contains(&parent) {
                    parents[at].push(parent);
                    children[parent].push(at);
                }
            }
        }

        let mut unmet: Vec<_> = parents.iter().map(Vec::len).collect();
        let mut order: Vec<_> = (0..jobs.len()).filter(|at| unmet[*at] == 0).collect();
        let mut next = 0;
        while let Some(&job) = order.get(next) {
            next += 1;
            for &child in &children[job] {
                unmet[child] -= 1;
                if unmet[child] == 0 {
                    order.push(child);
                }
            }
        }
        if order.len() < jobs.len() {
            let path: Vec<_> = cycle(&parents, &unmet).into_iter().map(|at| &**jobs[at].0).collect();
            refuse!(BadPlan, "circular dependency (a cycle): {}", path.join(" -> "));
        }
        Ok(Self { parents, order })
    }

    /// For each job, the length of the longest chain that starts with it.
    pub fn chain_lengths(&self) -> Vec<u32> {
        let mut lengths = vec![1; self.parents.len()];
        for &job in self.order.iter().rev() {
            for &parent in &self.parents[job] {
                lengths[parent] = lengths[parent].max(lengths[job] + 1);
            }
        }
        lengths
    }

    /// `job` and everything that it depends on, at any distance.
    pub fn ancestry(&self, job: usize) -> Vec<bool> {
        let mut reached = vec![false; self.parents.len()];
        let mut stack = vec![job];
        while let Some(at) = stack.pop() {
            if !std::mem::replace(&mut reached[at], true) {
                stack.extend(&self.parents[at]);
            }
        }
        reached
    }
}

/// Each job left with unmet dependencies has such a parent, so following them must come round.
fn cycle(parents: &[Vec<usize>], unmet: &[usize]) -> Vec<usize> {
    let mut path = Vec::new();
    let mut next = (0..parents.len()).find(|at| unmet[*at] > 0);
    while let Some(at) = next {
        if let Some(start) = path.iter().position(|seen| *seen == at) {
            path.drain(..start);
            path.push(at);
            break;
        }
        path.push(at);
        next = parents[at].iter().copied().find(|parent| unmet[*parent] > 0);
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(jobs: &[(&str, &[&str])]) -> Result<Graph> {
        let owned: Vec<(Name, Vec<String>)> = jobs
            .iter()
            .map(|(name, parents)| {
                (Name::parse(name).unwrap(), parents.iter().map(|p| p.to_string()).collect())
            })
            .collect();
        Graph::build(&owned.iter().map(|(name, parents)| (name, &parents[..])).collect::<Vec<_>>())
    }

    #[test]
    fn a_cycle_is_shown_without_the_jobs_that_only_lead_to_it() {
        let error = build(&[("x", &["a"]), ("a", &["b"]), ("b", &["a"])]).err().unwrap();
        assert!(error.message.ends_with(": a -> b -> a"), "{error}");
    }

    #[test]
    fn chain_length_follows_the_longest_branch() {
        let graph = build(&[("a", &[]), ("b", &["a"]), ("c", &["b", "a"]), ("d", &[])]).unwrap();
        assert_eq!(graph.chain_lengths(), [3, 2, 1, 1]);
    }
}
