//! Draws a plan's dependencies as `git log --graph` draws history: a job to a row, under all that it needs.
//!
//! A lane runs down from each job until the last job that depends on it.

use std::{collections::HashMap, rc::Rc};

use crate::proto::Job;

/// Lanes past this many are left out. A waiting job still names what it waits for.
const LANES: usize = 8;

/// The lines to the left and to the right of a job's symbol.
#[derive(Clone, Default)]
pub struct GraphLines {
    pub left: String,
    pub right: String,
}

/// Each job's place in `jobs` with its lines, from top to bottom. Dependencies outside `jobs` are ignored.
pub fn lay_out(jobs: &[Rc<Job>]) -> Vec<(usize, GraphLines)> {
    let places: HashMap<&str, usize> =
        jobs.iter().enumerate().flat_map(|(place, job)| [(&*job.id, place), (&*job.name, place)]).collect();
    let find =
        |job: &Rc<Job>| job.depends_on.iter().filter_map(|name| places.get(&**name).copied()).collect();
    let needs: Vec<Vec<usize>> = jobs.iter().map(find).collect();
    let mut dependants = vec![Vec::new(); jobs.len()];
    for (job, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|&needed| dependants[needed].push(job));
    }

    let mut unmet: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut undrawn: Vec<_> = dependants.iter().map(Vec::len).collect();
    // A stack follows one chain to its end before it starts the next, which keeps the lanes few.
    let mut ready: Vec<_> = (0..jobs.len()).rev().filter(|&job| unmet[job] == 0).collect();
    let mut lanes: Vec<Option<usize>> = Vec::new();
    let mut rows = Vec::new();
    while let Some(job) = ready.pop() {
        needs[job].iter().for_each(|&needed| undrawn[needed] -= 1);
        let joins: Vec<_> =
            lanes.iter().map(|lane| lane.is_some_and(|owner| needs[job].contains(&owner))).collect();
        lanes.iter_mut().for_each(|lane| *lane = lane.filter(|&owner| undrawn[owner] > 0));
        let ended = (0..lanes.len()).find(|&lane| joins[lane] && lanes[lane].is_none());
        let own = ended.or_else(|| lanes.iter().position(Option::is_none)).unwrap_or(lanes.len());
        lanes.resize(lanes.len().max(own + 1), None);
        rows.push((job, draw(&lanes, &joins, own)));
        lanes[own] = (undrawn[job] > 0).then_some(job);
        for &dependant in dependants[job].iter().rev() {
            unmet[dependant] -= 1;
            if unmet[dependant] == 0 {
                ready.push(dependant);
            }
        }
    }

    let width = |lines: &GraphLines| lines.left.chars().count() + lines.right.chars().count();
    let widest = rows.iter().map(|(_, lines)| width(lines)).max().unwrap_or(0);
    for (_, lines) in &mut rows {
        lines.right.push_str(&" ".repeat(widest - width(lines)));
    }
    rows
}

fn draw(lanes: &[Option<usize>], joins: &[bool], own: usize) -> GraphLines {
    let joined = |lane: usize| joins.get(lane) == Some(&true);
    let first = (0..own).find(|&lane| joined(lane)).unwrap_or(own);
    let last = (own..lanes.len()).rfind(|&lane| joined(lane)).unwrap_or(own);
    let glyph = |lane: usize| match (joined(lane), lanes[lane].is_some()) {
        (true, true) if lane == first => '├',
        (true, true) if lane == last => '┤',
        (true, true) => '┼',
        (true, false) if lane == first => '╰',
        (true, false) if lane == last => '╯',
        (true, false) => '┴',
        (false, true) => '│',
        (false, false) if (first..last).contains(&lane) => '─',
        (false, false) => ' ',
    };
    let gap_after = |lane: usize| if (first..last).contains(&lane) { '─' } else { ' ' };
    GraphLines {
        left: (0..own.min(LANES)).flat_map(|lane| [glyph(lane), gap_after(lane)]).collect(),
        right: (own + 1..lanes.len().min(LANES))
            .flat_map(|lane| [gap_after(lane - 1), glyph(lane)])
            .collect(),
    }
}
