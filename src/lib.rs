//! Simulates Apache Spark shuffles and data skew.
//!
//! ```
//! use skewsim::analysis::{Options, compare};
//! use skewsim::input::{Changes, load};
//!
//! let job = load("flights", &Changes::default())?;
//! let comparison = compare(&job, &Options::default())?;
//! assert_eq!(comparison.winning().unwrap().strategy, "broadcast");
//! println!("{}", comparison.verdict);
//! # Ok::<(), skewsim::problem::Problem>(())
//! ```

pub mod analysis;
pub mod cli;
pub mod codegen;
pub mod data;
pub mod eventlog;
pub mod fit;
pub mod input;
pub mod keys;
pub mod memory;
pub mod problem;
pub mod profile;
pub mod report;
pub mod run;
mod seed;
pub mod sim;
pub mod spark;
mod stats;
pub mod strategy;
pub mod units;
pub mod workload;
