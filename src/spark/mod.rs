//! Spark's rules as pure functions. Each names the class that it mirrors; none knows about workloads.

pub mod coalesce;
pub mod codec;
pub mod conf;
pub mod files;
pub mod hash;
pub mod jdbc;
pub mod join;
pub mod map_status;
pub mod memory;
pub mod partitioning;
pub mod row;
mod setting;
pub mod skew;
pub mod sorter;
pub mod value;
mod version;

pub use conf::Conf;
pub use version::Version;
