//! Usage, quotas and budgets as messages, and budgets back.

use super::times::{parse_duration, time};
use crate::{
    model::{
        Budget, Result,
        job::Meter,
        usage::{Cost, Total},
    },
    proto,
};

pub fn usage(total: Total) -> proto::Usage {
    proto::Usage {
        input_tokens: total.usage.input,
        output_tokens: total.usage.output,
        cache_read_tokens: total.usage.cache_read,
        cache_write_tokens: total.usage.cache_write,
        cost: total.usage.cost.map(Cost::dollars),
        lacks_tokens: total.lacks_tokens,
        lacks_cost: total.lacks_cost,
        text: total.to_string(),
    }
}

pub fn quotas(meter: &Meter) -> Vec<proto::Quota> {
    let quotas = meter.quotas.iter().map(|quota| proto::Quota {
        window: quota.window.clone(),
        used_percent: quota.used_percent,
        resets_at: quota.resets_at.map(time),
        reported_at: Some(time(meter.quotas_at)),
    });
    quotas.collect()
}

pub fn budget(budget: Budget) -> Option<proto::Budget> {
    budget.is_set().then(|| proto::Budget {
        tokens: budget.tokens,
        cost: budget.cost.map(Cost::dollars),
        time: budget.time.map(Into::into),
    })
}

pub fn parse_budget(given: Option<proto::Budget>) -> Result<Budget> {
    let given = given.unwrap_or_default();
    Budget::new(given.tokens, given.cost, parse_duration(given.time, "a budget's time")?)
}
