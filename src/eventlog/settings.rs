//! The Spark settings that were in force.

use super::application::{Application, Job};
use crate::spark::{Conf, Version};

impl Application {
    /// The major and minor number of the Spark release.
    pub fn release(&self) -> Option<(u32, u32)> {
        let mut numbers = self.spark_version.as_ref()?.split(['.', '-']).map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// The settings as they were given for a job, or else for the application. Later ones override earlier ones.
    pub fn given_settings<'a>(&'a self, job: Option<&'a Job>) -> impl Iterator<Item = (&'a String, &'a String)> {
        let query = job.and_then(|job| job.query).map(|query| &self.queries[query].settings);
        self.settings.iter().chain(query).chain(job.map(|job| &job.settings)).flatten()
    }

    /// Whether the application sets this setting to true.
    pub fn is_on(&self, name: &str) -> bool {
        self.settings.as_ref().and_then(|settings| settings.get(name)).is_some_and(|on| on.eq_ignore_ascii_case("true"))
    }

    /// The given settings over the release's defaults. A value that cannot be read, such as a redacted one, leaves
    /// the default. The cluster's size is as it was asked for: `executors` has what was granted.
    pub fn conf(&self, job: Option<&Job>) -> Conf {
        // The logs of Spark 1.2 and before do not name their release.
        let (major, minor) = self.release().unwrap_or((1, 2));
        let mut conf = Conf::new(Version::new(major, minor).min(Version::V4));
        for (name, value) in self.given_settings(job) {
            conf.set_if_modelled(name, value).ok();
        }
        conf.move_to(conf.version);
        conf
    }
}
