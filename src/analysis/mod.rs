//! Questions that take several runs to answer.

pub mod calibrate;
pub mod capacity;
mod compare;
mod comparison;
mod copying;
pub mod diagnosis;
mod frequency;
mod notes;
mod reason;
pub mod sweep;
mod traps;
mod trials;
pub mod verify;

pub use compare::{Options, compare};
pub use comparison::{Comparison, KeyFrequency, Outcome, Status};
pub use reason::{qualified, sentence};
pub use trials::{Figures, Progress};
