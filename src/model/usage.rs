//! What agents say that they have used. mission keeps no price list, so what they do not say stays unknown.

use std::{fmt, iter::Sum, ops::Add};

use serde::{Deserialize, Serialize};

use crate::model::Time;

/// Millionths of a US dollar, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cost(pub u64);

impl Cost {
    /// `None` for what is no amount of money.
    pub fn of_dollars(dollars: f64) -> Option<Self> {
        (dollars.is_finite() && dollars >= 0.0).then(|| Self((dollars * 1e6).round() as u64))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_under_a_cent = (1..10_000).contains(&self.0);
        write!(f, "${:.*}", if is_under_a_cent { 4 } else { 2 }, self.dollars())
    }
}

/// The four counts of tokens do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cost: Option<Cost>,
}

impl Usage {
    /// What a budget counts. Reads from the cache are left out: they are cheap, and would dwarf the rest.
    pub fn tokens(&self) -> u64 {
        self.input.saturating_add(self.output).saturating_add(self.cache_write)
    }

    /// What this total has gained over an earlier one.
    pub fn since(self, earlier: Self) -> Self {
        let cost = self.cost.map(|cost| Cost(cost.0.saturating_sub(earlier.cost.unwrap_or_default().0)));
        Self { cost, ..self.combine(earlier, u64::saturating_sub) }
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        let costs = self.cost.into_iter().chain(other.cost);
        Self {
            input: operation(self.input, other.input),
            output: operation(self.output, other.output),
            cache_read: operation(self.cache_read, other.cache_read),
            cache_write: operation(self.cache_write, other.cache_write),
            cost: costs.reduce(|a, b| Cost(operation(a.0, b.0))),
        }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// The usage of several agents, of which some may not have told theirs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Total {
    pub usage: Usage,
    pub lacks_tokens: bool,
    pub lacks_cost: bool,
}

impl Total {
    /// `None` if nothing is known.
    pub fn of(parts: impl IntoIterator<Item = Option<Usage>>) -> Option<Self> {
        let parts: Vec<_> = parts.into_iter().collect();
        Some(Self {
            usage: parts.iter().flatten().copied().reduce(Add::add)?,
            lacks_tokens: parts.iter().any(|part| part.is_none_or(|usage| usage.tokens() == 0)),
            lacks_cost: parts.iter().any(|part| part.is_none_or(|usage| usage.cost.is_none())),
        })
    }
}

/// "12.3k in, 950 out, 1.2M cached, $0.42".
impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let at_least = |is_partial| if is_partial { "at least " } else { "" };
        let Usage { input, output, cache_read, cache_write, cost } = self.usage;
        match self.usage.tokens() {
            0 => write!(f, "tokens unknown")?,
            _ => write!(f, "{}{} in, {} out", at_least(self.lacks_tokens), short(input), short(output))?,
        }
        if let cached @ 1.. = cache_read.saturating_add(cache_write) {
            write!(f, ", {} cached", short(cached))?;
        }
        match cost {
            Some(cost) => write!(f, ", {}{cost}", at_least(self.lacks_cost)),
            None => write!(f, ", cost unknown"),
        }
    }
}

fn short(tokens: u64) -> String {
    match tokens {
        ..10_000 => tokens.to_string(),
        10_000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

/// How much of one of its allowances an account has used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// Such as "5h" or "7d".
    pub window: String,
    pub used_percent: u32,
    pub resets_at: Option<Time>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_says_what_it_does_not_know() {
        let priced = Usage { input: 12_340, output: 950, cost: Cost::of_dollars(0.42), ..Usage::default() };
        let unpriced = Usage { input: 10, cache_read: 1_200_000, ..Usage::default() };
        let shown = |parts: &[Option<Usage>]| Total::of(parts.to_vec()).map(|total| total.to_string());
        assert_eq!(shown(&[None]), None);
        assert_eq!(shown(&[Some(priced)]).unwrap(), "12.3k in, 950 out, $0.42");
        assert_eq!(shown(&[Some(unpriced)]).unwrap(), "10 in, 0 out, 1.2M cached, cost unknown");
        assert_eq!(shown(&[Some(priced), None]).unwrap(), "at least 12.3k in, 950 out, at least $0.42");
    }
}
