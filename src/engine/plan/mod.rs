//! A plan's life. Which jobs start, and the plan's state, follow from `model::settle`.

pub mod approve;
mod cancel;
pub mod draft;
mod finish;
mod run;
mod sync;
mod update;
