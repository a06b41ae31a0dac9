//! The handling of a day's work: starting jobs, getting inside them, acting on many, and tidying up.

mod auto_cleanup;
mod fresh_checkout;
mod inside;
mod many;
mod starting;
mod tutorial;
