//! Questions that take several runs to answer.

mod compare;
mod comparison;
pub mod diagnosis;
mod frequency;
mod notes;
mod reason;

pub use compare::{Options, compare};
pub use comparison::{Comparison, KeyFrequency, Outcome, Status};
