//! A summary as a message.

use super::{convert, enums::ApiEnum, spending};
use crate::{
    model::view::summary::{Need, Outcome, Story, Style, Summary},
    proto,
};

pub fn reply(summary: &Summary) -> proto::SummaryReply {
    let stories = |outcome| summary.with_outcome(outcome).map(story).collect();
    proto::SummaryReply {
        needs_you: summary.needs.iter().map(need).collect(),
        landed: stories(Outcome::Landed),
        not_landed: stories(Outcome::NotLanded),
        under_way: stories(Outcome::UnderWay),
        usage: summary.usage.map(spending::usage),
        flaky_tests: summary.flaky_tests.iter().map(|test| test.name.clone()).collect(),
        text: summary.render(Style::Plain),
        markdown: summary.render(Style::Markdown),
    }
}

fn need(need: &Need) -> proto::Need {
    proto::Need { subject: need.subject.clone(), reason: need.reason.clone(), command: need.command.clone() }
}

fn story(story: &Story) -> proto::Story {
    proto::Story {
        job_id: story.job.id.to_string(),
        name: story.job.name.to_string(),
        state: story.job.state().number(),
        cleaned: story.is_cleaned,
        title: story.title.clone(),
        why: story.why.clone(),
        files_changed: story.size.map_or(0, |size| size.files),
        insertions: story.size.map_or(0, |size| size.insertions),
        deletions: story.size.map_or(0, |size| size.deletions),
        time: Some(story.time.into()),
        repairs: convert::count(story.repairs()),
        limits: story.limits(),
        faults: story.faults(),
        waived: convert::concerns(story.waived()),
        agents: story.agents(),
        usage: story.job.attempts.usage().map(spending::usage),
    }
}
