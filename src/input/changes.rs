//! What the command line changes in a job before any strategy does.

use std::path::PathBuf;
use std::str::FromStr;

use super::text::Text;
use super::{cluster, limits, properties};
use crate::problem::Problem;
use crate::spark::Version;
use crate::workload::Workload;

#[derive(Debug, Clone, Default)]
pub struct Changes {
    /// A loader reads this first, because the version decides which settings exist.
    pub spark_version: Option<Version>,
    /// A loader reads this too. A log is then taken as that of a whole run, whatever it suggests.
    pub whole_run: bool,
    pub properties_file: Option<PathBuf>,
    pub conf: Vec<(String, String)>,
    pub executors: Option<String>,
    pub executor_cores: Option<String>,
    pub executor_memory: Option<String>,
    pub scales: Vec<Scale>,
}

impl Changes {
    /// Applies the settings in spark-submit's order of precedence, then the scales, and checks the limits.
    pub fn apply(&self, job: &mut Workload) -> Result<(), Problem> {
        if let Some(path) = &self.properties_file {
            properties::apply(&Text::read(path, limits::SCENARIO_SIZE)?, &mut job.conf)?;
        }
        for (name, value) in &self.conf {
            job.conf.set(name.trim(), value).map_err(|problem| problem.within("--conf"))?;
        }
        // A count of executors for a log asks what a cluster of that size does, and not how the same one starts.
        let had_policy = job.conf.dynamic_allocation && !job.allocates();
        for (flag, name, value) in [
            ("--num-executors", "spark.executor.instances", &self.executors),
            ("--executor-cores", "spark.executor.cores", &self.executor_cores),
            ("--executor-memory", "spark.executor.memory", &self.executor_memory),
        ] {
            if let Some(value) = value {
                job.conf.set(name, value).map_err(|problem| problem.within(flag))?;
            }
        }
        if self.executors.is_some() && had_policy && !self.speaks_of_allocation() {
            job.conf.set("spark.dynamicAllocation.enabled", "false")?;
        }
        limits::check_cluster(&job.conf)?;
        match job.log {
            Some(_) => self.scale_log(job).map_err(|problem| problem.within("--scale"))?,
            None => self.scale_tables(job)?,
        }
        cluster::size(job)?;
        limits::check_cluster(&job.conf)
    }

    fn speaks_of_allocation(&self) -> bool {
        self.conf.iter().any(|(name, _)| name.starts_with("spark.dynamicAllocation."))
    }

    fn scale_tables(&self, job: &mut Workload) -> Result<(), Problem> {
        // Every table is chosen first, so that one scale cannot change which is the largest for the next.
        let scaled: Result<Vec<_>, _> = self.scales.iter().map(|scale| scale.table_in(job)).collect();
        let scaled = scaled.map_err(|problem| problem.within("--scale"))?;
        for (name, scale) in scaled.iter().zip(&self.scales) {
            job.scale_table(name, scale.factor);
        }
        job.tables().iter().try_for_each(|table| {
            limits::check_table(table, &job.conf)
                .map_err(|problem| if scaled.contains(&table.name) { problem.within("--scale") } else { problem })
        })
    }

    fn scale_log(&self, job: &mut Workload) -> Result<(), Problem> {
        if self.scales.iter().any(|scale| scale.table.is_some()) {
            return Err(Problem::new("a log has no named tables").hint("write `--scale X`, which grows its fact data"));
        }
        job.scale *= self.scales.iter().map(|scale| scale.factor).product::<f64>();
        limits::check_log(job)
    }
}

/// Gives a table `factor` times its rows and files.
#[derive(Debug, Clone)]
pub struct Scale {
    /// `None` is the table with the most rows.
    pub table: Option<String>,
    pub factor: f64,
}

impl Scale {
    fn table_in(&self, job: &Workload) -> Result<String, Problem> {
        let tables = job.tables();
        let found = match &self.table {
            Some(name) => tables.iter().find(|table| table.name == *name),
            // `min_by` keeps the first of equals, which is the table that the job starts from.
            None => tables.iter().min_by(|a, b| b.rows.total_cmp(&a.rows)),
        };
        found.map(|table| table.name.clone()).ok_or_else(|| {
            let name = self.table.as_deref().unwrap_or_default();
            Problem::unknown("table", name, tables.iter().map(|table| table.name.as_str()))
        })
    }
}

impl FromStr for Scale {
    type Err = String;

    /// Reads `X` or `TABLE=X`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (table, factor) = text.rsplit_once('=').map_or((None, text), |(table, factor)| (Some(table), factor));
        match factor.trim().trim_end_matches('x').parse::<f64>() {
            Ok(factor) if factor.is_finite() && factor > 0.0 => {
                Ok(Self { table: table.map(|table| table.trim().to_owned()), factor })
            }
            _ => Err(format!("`{factor}` is not a number above zero; write `10`, `0.5` or `orders=10`")),
        }
    }
}
