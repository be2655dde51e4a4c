//! The Spark settings that the model reads, under Spark's names and with Spark's defaults.

use std::collections::BTreeSet;

use super::Version;
use super::codec::Codec;
use super::setting::{self, *};
use crate::problem::Problem;
use crate::units::{Bytes, Seconds};

/// The most partitions that a scan or a shuffle may have.
pub const MAX_PARTITIONS: u32 = 1_000_000;
pub const MAX_EXECUTORS: u32 = 100_000;
const MAX_CORES: u32 = 1024;
const ANY: u32 = i32::MAX as u32;
const INSTANCES: &str = "spark.executor.instances";

/// A setting that the model reads.
#[derive(Debug, Clone, Copy)]
pub struct Setting {
    pub name: &'static str,
    /// As Spark spells it; empty where the setting is unset by default.
    pub default: &'static str,
    /// The release that brought it, if that is 3.0 or later.
    pub since: Option<Version>,
}

/// Each other name that Spark falls back on, and the setting that it stands in for while that is unset.
pub const FALLBACKS: [(&str, &str); 7] = [
    ("spark.maxRemoteBlockSizeFetchToMem", "spark.network.maxRemoteBlockSizeFetchToMem"),
    ("spark.reducer.maxReqSizeShuffleToMem", "spark.network.maxRemoteBlockSizeFetchToMem"),
    ("spark.sql.adaptive.shuffle.targetPostShuffleInputSize", "spark.sql.adaptive.advisoryPartitionSizeInBytes"),
    ("spark.sql.leafNodeDefaultParallelism", "spark.sql.files.minPartitionNum"),
    ("spark.unsafe.offHeap", "spark.memory.offHeap.enabled"),
    ("spark.yarn.driver.memoryOverhead", "spark.driver.memoryOverhead"),
    ("spark.yarn.executor.memoryOverhead", "spark.executor.memoryOverhead"),
];

/// Each default that changed after 3.0: the setting, the release that changed it, and the value until then.
/// Before 3.2, AQE had no least size for a partition.
pub const CHANGED_DEFAULTS: [(&str, Version, &str); 3] = [
    ("spark.sql.adaptive.enabled", Version::new(3, 2), "false"),
    ("spark.sql.adaptive.coalescePartitions.minPartitionSize", Version::new(3, 2), "1b"),
    ("spark.sql.execution.replaceHashWithSortAgg", Version::new(4, 3), "false"),
];

/// Settings that change Spark's decisions in ways that the model does not follow, each with the value that it assumes.
/// Of a log's hundreds of settings, only these are worth a note.
const ASSUMED: [(&str, &str); 11] = [
    ("spark.databricks.adaptive.autoOptimizeShuffle.enabled", "false"),
    ("spark.shuffle.push.enabled", "false"),
    ("spark.sql.adaptive.applyFinalStageShuffleOptimizations", "true"),
    ("spark.sql.adaptive.convertSortMergeJoinToShuffledHashJoin.enabled", "true"),
    ("spark.sql.adaptive.convertSortMergeJoinToShuffledHashJoin.lookThroughOperators.enabled", "false"),
    ("spark.sql.adaptive.customCostEvaluatorClass", ""),
    ("spark.sql.adaptive.optimizer.excludedRules", ""),
    ("spark.sql.cbo.enabled", "false"),
    ("spark.sql.optimizer.excludedRules", ""),
    ("spark.sql.requireAllClusterKeysForCoPartition", "true"),
    ("spark.sql.requireAllClusterKeysForDistribution", "false"),
];

/// Every name that [`Conf::set_if_modelled`] has a use for.
pub fn names() -> impl Iterator<Item = &'static str> {
    SETTINGS.iter().map(|setting| setting.name).chain(FALLBACKS.iter().chain(&ASSUMED).map(|&(name, _)| name))
}

/// The settings that were given under their own names. It does not make two `Conf`s differ.
#[derive(Debug, Clone, Default)]
pub struct Named(BTreeSet<&'static str>);

impl PartialEq for Named {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

macro_rules! since {
    () => {
        None
    };
    (($major:literal, $minor:literal)) => {
        Some(Version::new($major, $minor))
    };
}

macro_rules! settings {
    ($($field:ident: $kind:ty = $name:literal, $default:literal, $read:expr $(, since $since:tt)?;)*) => {
        /// The value of every setting that the model reads.
        #[derive(Debug, Clone, PartialEq)]
        pub struct Conf {
            pub version: Version,
            /// The names that were set but that the model does not read.
            pub ignored: BTreeSet<String>,
            pub named: Named,
            /// `spark.executor.instances`, if it was given. `executors` is the size that the cluster has or can grow to.
            pub instances: Option<u32>,
            $(#[doc = concat!("`", $name, "`")] pub $field: $kind,)*
        }

        pub const SETTINGS: &[Setting] = &[$(Setting { name: $name, default: $default, since: since!($($since)?) }),*];

        impl Conf {
            pub fn new(version: Version) -> Self {
                // The readers refuse an empty text, so a setting with no default starts as `None`.
                let (ignored, named) = Default::default();
                let mut conf = Self { version, ignored, named, instances: None, $($field: $read($default).unwrap_or_default(),)* };
                conf.move_to(version);
                conf
            }

            fn read(&mut self, name: &str, value: &str) -> Result<bool, String> {
                match name {
                    $($name if self.reads(since!($($since)?)) => self.$field = $read(value)?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }

            /// Every setting that has a value in this version, spelt as Spark takes it.
            pub fn spelt(&self) -> Vec<(&'static str, String)> {
                // A limit that has a default is absent only where it was turned off.
                let all = [$(($name, since!($($since)?), self.$field.spelt().or((!$default.is_empty()).then(turned_off))),)*];
                let known = all.into_iter().filter(|(_, since, _)| self.reads(*since));
                let first = self.dynamic_allocation.then(|| self.first_executors().to_string());
                let given = |name, value| if name == INSTANCES { first.clone().or(value) } else { value };
                known.filter_map(|(name, _, value)| Some((name, given(name, value)?))).collect()
            }
        }
    };
}

settings! {
    executors: u32 = "spark.executor.instances", "2", count::<MAX_EXECUTORS>;
    executor_cores: u32 = "spark.executor.cores", "1", count::<MAX_CORES>;
    executor_memory: Bytes = "spark.executor.memory", "1g", heap;
    driver_memory: Option<Bytes> = "spark.driver.memory", "", some_heap;
    max_result_size: Bytes = "spark.driver.maxResultSize", "1g", size_from_zero;
    executor_overhead: Option<Bytes> = "spark.executor.memoryOverhead", "", some_mebibytes;
    executor_overhead_factor: Option<f64> = "spark.executor.memoryOverheadFactor", "", some_factor, since (3, 3);
    executor_least_overhead: Option<Bytes> = "spark.executor.minMemoryOverhead", "", some_mebibytes, since (4, 0);
    python_memory: Option<Bytes> = "spark.executor.pyspark.memory", "", some_mebibytes;
    driver_overhead: Option<Bytes> = "spark.driver.memoryOverhead", "", some_mebibytes;
    driver_overhead_factor: Option<f64> = "spark.driver.memoryOverheadFactor", "", some_factor, since (3, 3);
    driver_least_overhead: Option<Bytes> = "spark.driver.minMemoryOverhead", "", some_mebibytes, since (4, 0);
    task_cpus: u32 = "spark.task.cpus", "1", count::<MAX_CORES>;
    default_parallelism: Option<u32> = "spark.default.parallelism", "", some_count::<ANY>;
    memory_fraction: f64 = "spark.memory.fraction", "0.6", share;
    off_heap_enabled: bool = "spark.memory.offHeap.enabled", "false", flag;
    off_heap_size: Bytes = "spark.memory.offHeap.size", "0", size;
    codec: Codec = "spark.io.compression.codec", "lz4", codec;
    max_fetch_to_memory: Bytes = "spark.network.maxRemoteBlockSizeFetchToMem", "200m", size;
    python_worker_reuse: bool = "spark.python.worker.reuse", "true", flag;

    speculation: bool = "spark.speculation", "false", flag;
    speculation_quantile: Option<f64> = "spark.speculation.quantile", "", some_share;
    speculation_multiplier: Option<f64> = "spark.speculation.multiplier", "", some_factor;
    dynamic_allocation: bool = "spark.dynamicAllocation.enabled", "false", flag;
    min_executors: u32 = "spark.dynamicAllocation.minExecutors", "0", whole;
    max_executors: Option<u32> = "spark.dynamicAllocation.maxExecutors", "", some_count::<ANY>;
    initial_executors: u32 = "spark.dynamicAllocation.initialExecutors", "0", whole;
    backlog_timeout: Seconds = "spark.dynamicAllocation.schedulerBacklogTimeout", "1s", duration;
    executor_idle_timeout: Seconds = "spark.dynamicAllocation.executorIdleTimeout", "60s", duration;

    shuffle_compress: bool = "spark.shuffle.compress", "true", flag;
    bypass_merge_threshold: u32 = "spark.shuffle.sort.bypassMergeThreshold", "200", whole_from_zero;
    min_partitions_to_highly_compress: u32 = "spark.shuffle.minNumPartitionsToHighlyCompress", "2000", count::<ANY>;
    accurate_block_threshold: Bytes = "spark.shuffle.accurateBlockThreshold", "100m", size;
    accurate_block_skewed_factor: f64 = "spark.shuffle.accurateBlockSkewedFactor", "-1", number, since (3, 3);
    max_accurate_skewed_blocks: u32 = "spark.shuffle.maxAccurateSkewedBlockNumber", "100", count::<ANY>, since (3, 3);
    shuffle_partitions: u32 = "spark.sql.shuffle.partitions", "200", count::<MAX_PARTITIONS>;
    spread_null_keys: bool = "spark.sql.shuffle.spreadNullJoinKeys.enabled", "false", flag, since (4, 3);

    max_partition_bytes: Bytes = "spark.sql.files.maxPartitionBytes", "128m", positive_size;
    parquet_pushdown: bool = "spark.sql.parquet.filterPushdown", "true", flag;
    file_open_cost: Bytes = "spark.sql.files.openCostInBytes", "4m", size;
    min_file_partitions: Option<u32> = "spark.sql.files.minPartitionNum", "", some_count::<ANY>, since (3, 1);
    max_file_partitions: Option<u32> = "spark.sql.files.maxPartitionNum", "", some_count::<ANY>, since (3, 5);
    file_compression_factor: f64 = "spark.sql.sources.fileCompressionFactor", "1", factor;
    listing_threshold: u32 = "spark.sql.sources.parallelPartitionDiscovery.threshold", "32", whole;
    listing_tasks: u32 = "spark.sql.sources.parallelPartitionDiscovery.parallelism", "10000", count::<ANY>;

    broadcast_threshold: Option<Bytes> = "spark.sql.autoBroadcastJoinThreshold", "10m", threshold;
    broadcast_timeout: Option<Seconds> = "spark.sql.broadcastTimeout", "300s", timeout;
    max_broadcast_size: Bytes = "spark.sql.maxBroadcastTableSize", "8g", size, since (4, 1);
    prefer_sort_merge: bool = "spark.sql.join.preferSortMergeJoin", "true", flag;
    shuffled_hash_factor: f64 = "spark.sql.shuffledHashJoinFactor", "3", factor, since (3, 3);
    constraint_propagation: bool = "spark.sql.constraintPropagation.enabled", "true", flag;
    bypass_partial_aggregation: bool = "spark.sql.execution.bypassPartialAggregation", "false", flag, since (4, 3);
    combine_adjacent_aggregation: bool = "spark.sql.execution.combineAdjacentAggregation", "true", flag, since (4, 3);
    sort_aggregation: bool = "spark.sql.execution.replaceHashWithSortAgg", "true", flag, since (3, 3);
    object_hash_fallback: u32 = "spark.sql.objectHashAggregate.sortBased.fallbackThreshold", "128", whole_from_zero;
    window_limit_threshold: f64 = "spark.sql.optimizer.windowGroupLimitThreshold", "1000", number, since (3, 5);
    range_sample_size: u32 = "spark.sql.execution.rangeExchange.sampleSizePerPartition", "100", count::<ANY>;
    sort_before_repartition: bool = "spark.sql.execution.sortBeforeRepartition", "true", flag;

    adaptive: bool = "spark.sql.adaptive.enabled", "true", flag, since (3, 0);
    advisory_size: Bytes = "spark.sql.adaptive.advisoryPartitionSizeInBytes", "64m", positive_size, since (3, 0);
    coalesce: bool = "spark.sql.adaptive.coalescePartitions.enabled", "true", flag, since (3, 0);
    initial_partitions: Option<u32> =
        "spark.sql.adaptive.coalescePartitions.initialPartitionNum", "", some_count::<MAX_PARTITIONS>, since (3, 0);
    min_partitions: Option<u32> = "spark.sql.adaptive.coalescePartitions.minPartitionNum", "", some_count::<ANY>, since (3, 0);
    min_partition_size: Bytes = "spark.sql.adaptive.coalescePartitions.minPartitionSize", "1m", positive_size, since (3, 2);
    parallelism_first: bool = "spark.sql.adaptive.coalescePartitions.parallelismFirst", "true", flag, since (3, 2);
    max_reducers_per_task: u32 =
        "spark.sql.adaptive.coalescePartitions.maxReducerPartitionsPerTask", "2147483647", count::<ANY>, since (4, 3);
    skew_join: bool = "spark.sql.adaptive.skewJoin.enabled", "true", flag, since (3, 0);
    skew_factor: f64 = "spark.sql.adaptive.skewJoin.skewedPartitionFactor", "5", factor, since (3, 0);
    skew_threshold: Bytes = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "256m", size_from_zero, since (3, 0);
    force_skew_join: bool = "spark.sql.adaptive.forceOptimizeSkewedJoin", "false", flag, since (3, 3);
    rebalance_skew: bool = "spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled", "true", flag, since (3, 2);
    rebalance_small_factor: f64 = "spark.sql.adaptive.rebalancePartitionsSmallPartitionFactor", "0.2", share, since (3, 3);
    adaptive_broadcast_threshold: Option<Option<Bytes>> =
        "spark.sql.adaptive.autoBroadcastJoinThreshold", "", some_threshold, since (3, 2);
    non_empty_ratio: f64 = "spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin", "0.2", factor, since (3, 0);
    max_local_hash_map: Bytes = "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "0", size_from_zero, since (3, 2);
    local_read: bool = "spark.sql.adaptive.localShuffleReader.enabled", "true", flag, since (3, 0);
}

impl Default for Conf {
    fn default() -> Self {
        Self::new(Version::default())
    }
}

impl Conf {
    /// Takes the defaults of another release, and keeps the settings that were given.
    pub fn move_to(&mut self, version: Version) {
        self.version = version;
        for &(name, changed, before) in &CHANGED_DEFAULTS {
            let setting = SETTINGS.iter().find(|setting| setting.name == name).expect("it is modelled");
            if !self.named.0.contains(name) {
                self.read(name, if version < changed { before } else { setting.default }).expect("it is a default");
            }
        }
        // Spark 2's setting of that name turns on something else.
        self.adaptive &= version.is_from(3, 0);
    }

    /// Whether a setting that came with this release counts. A log's vendor may have added it to an older one.
    fn reads(&self, since: Option<Version>) -> bool {
        Some(self.version.modelled()) >= since
    }

    /// Whether this release has a setting that the model reads.
    pub fn has(&self, name: &str) -> bool {
        SETTINGS.iter().any(|setting| setting.name == name && Some(self.version) >= setting.since)
    }

    /// Sets `name` if the model reads it, and says whether it does.
    pub fn set_if_modelled(&mut self, name: &str, value: &str) -> Result<bool, Problem> {
        let value = value.trim();
        let was_dynamic = self.dynamic_allocation;
        let read = match FALLBACKS.iter().find(|&&(other, _)| other == name) {
            Some(&(_, own)) if self.named.0.contains(own) => self.clone().read(own, value),
            Some(&(_, own)) => self.read(own, value),
            // Under dynamic allocation, Spark takes 0 for no count.
            None if name == INSTANCES && value == "0" => Ok(true),
            None => self.read(name, value),
        };
        self.named.0.extend(SETTINGS.iter().map(|setting| setting.name).find(|&own| own == name));
        if name == INSTANCES && read.is_ok() {
            self.instances = Some(if value == "0" { 0 } else { self.executors });
        } else if was_dynamic && !self.dynamic_allocation {
            self.executors = self.instances.unwrap_or(Self::default().executors).max(1);
        }
        if ASSUMED.iter().any(|&(own, assumed)| own == name && !value.eq_ignore_ascii_case(assumed)) {
            self.ignored.insert(name.to_owned());
        }
        read.map_err(|why| Problem::new(why).within(format_args!("`{name}`")))
    }

    /// Sets a setting by Spark's name. One that the model does not read is noted in `ignored`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Problem> {
        if !self.set_if_modelled(name, value)? {
            setting::check_unmodelled(name, &SETTINGS.iter().map(|setting| setting.name).collect::<Vec<_>>())?;
            self.ignored.insert(name.to_owned());
        }
        Ok(())
    }

    /// The tasks that one executor runs at once.
    pub fn executor_slots(&self) -> u32 {
        (self.executor_cores / self.task_cpus).max(1)
    }

    pub fn slots(&self) -> u32 {
        self.executors * self.executor_slots()
    }

    /// The share of a shuffle that a task finds on other executors.
    pub fn remote_share(&self) -> f64 {
        1.0 - 1.0 / f64::from(self.executors)
    }

    /// The quantile and the multiplier, whose defaults depend on the version.
    pub fn speculation_rule(&self) -> (f64, f64) {
        let (quantile, multiplier) = if self.version.is_from(4, 0) { (0.9, 3.0) } else { (0.75, 1.5) };
        (self.speculation_quantile.unwrap_or(quantile), self.speculation_multiplier.unwrap_or(multiplier))
    }

    /// The executors that dynamic allocation asks for at first (`Utils.getDynamicAllocationInitialExecutors`).
    pub fn asked_executors(&self) -> u32 {
        self.min_executors.max(self.initial_executors).max(self.instances.unwrap_or(0))
    }

    /// The executors that dynamic allocation starts with.
    pub fn first_executors(&self) -> u32 {
        self.asked_executors().min(self.max_executors.unwrap_or(u32::MAX))
    }

    /// The settings that decide when dynamic allocation asks for executors and gives them back, if it is on.
    pub fn allocation_policy(&self) -> Option<impl PartialEq + use<>> {
        let counts = (self.min_executors, self.first_executors(), self.max_executors);
        self.dynamic_allocation.then_some((counts, self.backlog_timeout, self.executor_idle_timeout))
    }

    /// Spark's `defaultParallelism` before any task has run, which is when files are packed into tasks.
    pub fn first_parallelism(&self) -> u32 {
        let cores = self.first_executors().saturating_mul(self.executor_cores).max(2);
        self.default_parallelism.unwrap_or(if self.dynamic_allocation { cores } else { self.parallelism() })
    }

    /// Spark's `defaultParallelism`.
    pub fn parallelism(&self) -> u32 {
        self.default_parallelism.unwrap_or(self.executors * self.executor_cores)
    }

    /// The number of tasks that AQE tries not to coalesce below.
    pub fn least_coalesced(&self) -> u32 {
        self.min_partitions.unwrap_or(if self.parallelism_first { self.parallelism() } else { 1 })
    }

    /// The partitions of a shuffle that names no count.
    pub fn planned_partitions(&self) -> u32 {
        self.initial_partitions.filter(|_| self.adaptive && self.coalesce).unwrap_or(self.shuffle_partitions)
    }

    /// The driver has an executor's heap unless it is given its own.
    pub fn driver_heap(&self) -> Bytes {
        self.driver_memory.unwrap_or(self.executor_memory)
    }

    pub fn shuffle_codec(&self) -> Option<Codec> {
        self.shuffle_compress.then_some(self.codec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_can_be_read() {
        let mut conf = Conf::default();
        for setting in SETTINGS.iter().filter(|setting| !setting.default.is_empty()) {
            conf.set(setting.name, setting.default).unwrap();
        }
        assert_eq!(conf, Conf { instances: Some(2), ..Conf::default() });
    }

    #[test]
    fn spelt_settings_read_back_the_same() {
        let mut conf = Conf::default();
        for (name, value) in [
            ("spark.sql.autoBroadcastJoinThreshold", "-1"),
            ("spark.sql.adaptive.autoBroadcastJoinThreshold", "-1"),
            ("spark.sql.broadcastTimeout", "-1"),
            ("spark.io.compression.codec", "zstd"),
            ("spark.executor.memory", "1500m"),
        ] {
            conf.set(name, value).unwrap();
        }
        let mut read = Conf::default();
        conf.spelt().iter().for_each(|(name, value)| read.set(name, value).unwrap());
        assert_eq!(read, Conf { instances: Some(2), ..conf });
    }

    #[test]
    fn a_fallback_counts_unless_the_setting_itself_is_given() {
        let (old, own) = FALLBACKS[2];
        for (settings, mib) in [
            (&[(old, "8m"), (old, "16m")][..], 16),
            (&[(old, "8m"), (own, "64m")], 64),
            (&[(own, "64m"), (old, "8m")], 64),
        ] {
            let mut conf = Conf::default();
            settings.iter().for_each(|(name, value)| conf.set(name, value).unwrap());
            assert_eq!((conf.advisory_size, conf.ignored.len()), (Bytes::mib(mib), 0), "{settings:?}");
        }
        assert!(FALLBACKS.iter().all(|(_, own)| SETTINGS.iter().any(|setting| setting.name == *own)));
    }

    #[test]
    fn minus_one_lifts_the_limit_on_results_as_zero_does() {
        let mut conf = Conf::default();
        conf.set("spark.driver.maxResultSize", "-1").unwrap();
        assert_eq!(conf.max_result_size, Bytes(0));
    }

    #[test]
    fn of_a_logs_other_settings_only_those_that_change_decisions_are_named() {
        let mut conf = Conf::default();
        let given = [("spark.sql.cbo.enabled", "true"), ("spark.shuffle.push.enabled", "FALSE"), ("spark.app.id", "1")];
        assert!(given.iter().all(|(name, value)| conf.set_if_modelled(name, value) == Ok(false)));
        assert_eq!(Vec::from_iter(conf.ignored), ["spark.sql.cbo.enabled"]);
    }

    #[test]
    fn every_modelled_setting_is_one_of_sparks() {
        for setting in SETTINGS {
            assert_eq!(setting::check_unmodelled(setting.name, &[]), Ok(()));
            assert!(include_str!("settings.txt").lines().any(|name| name == setting.name), "{}", setting.name);
        }
    }

    #[test]
    fn a_misspelt_setting_gets_a_suggestion() {
        for (typed, meant) in [
            ("spark.sql.shuffle.partitons", "spark.sql.shuffle.partitions"),
            ("spark.shuffle.partitions", "spark.sql.shuffle.partitions"),
            ("spark.sql.adaptive.skewjoin.enabled", "spark.sql.adaptive.skewJoin.enabled"),
            ("spark.sql.adaptive.skewedPartitionFactor", "spark.sql.adaptive.skewJoin.skewedPartitionFactor"),
            ("spark.serialiser", "spark.serializer"),
        ] {
            let message = Conf::default().set(typed, "1").unwrap_err().to_string();
            assert!(message.contains(&format!("did you mean `{meant}`")), "{message}");
        }
    }

    #[test]
    fn settings_that_are_not_modelled_are_accepted_and_named() {
        let mut conf = Conf::new(Version::V3);
        let names = ["spark.databricks.io.cache.enabled", "spark.serializer", "spark.sql.maxBroadcastTableSize"];
        for name in names {
            conf.set(name, "1").unwrap();
        }
        assert_eq!(conf.ignored.iter().collect::<Vec<_>>(), names);
    }
}
