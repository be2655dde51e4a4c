//! Questions that take several runs to answer.

mod comparison;

pub use comparison::{Comparison, KeyFrequency, Outcome, Status};
