//! Simulates Apache Spark shuffles and data skew.

pub mod analysis;
pub mod cli;
pub mod data;
pub mod eventlog;
pub mod fit;
pub mod input;
pub mod keys;
pub mod problem;
pub mod report;
pub mod run;
mod seed;
pub mod sim;
pub mod spark;
pub mod strategy;
pub mod units;
pub mod workload;
