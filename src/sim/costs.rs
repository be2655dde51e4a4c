//! The one table that turns counted work into time.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::LazyLock;

use serde::Deserialize;

macro_rules! costs {
    ($($variant:ident = $name:literal,)*) => {
        /// A kind of work. `costs.toml` or `trap_costs.toml` gives each one's unit, price and source.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Cost {
            $($variant,)*
        }

        pub const NAMES: &[&str] = &[$($name,)*];
    };
}

costs! {
    Query = "query",
    Stage = "stage",
    TaskLaunch = "task_launch",
    Task = "task",
    FileOpen = "file_open",
    ScanRow = "scan_row",
    ScanByte = "scan_byte",
    ShuffleWriteRow = "shuffle_write_row",
    ShuffleWriteByte = "shuffle_write_byte",
    ShuffleWriteBlock = "shuffle_write_block",
    ShuffleSortRow = "shuffle_sort_row",
    ShuffleSortByte = "shuffle_sort_byte",
    ShuffleSortBlock = "shuffle_sort_block",
    LocalFileByte = "local_file_byte",
    ShuffleReadRow = "shuffle_read_row",
    ShuffleReadByte = "shuffle_read_byte",
    ShuffleReadBlock = "shuffle_read_block",
    SortTask = "sort_task",
    SortRow = "sort_row",
    SortByte = "sort_byte",
    SortCompare = "sort_compare",
    SortTie = "sort_tie",
    SortCacheMiss = "sort_cache_miss",
    SortGatherRow = "sort_gather_row",
    SpillRow = "spill_row",
    SpillByte = "spill_byte",
    MergeRow = "merge_row",
    HashBuildRow = "hash_build_row",
    HashBuildByte = "hash_build_byte",
    HashProbeRow = "hash_probe_row",
    CacheMiss = "cache_miss",
    JoinOutputRow = "join_output_row",
    JoinOutputByte = "join_output_byte",
    AggregateRow = "aggregate_row",
    AggregateGroup = "aggregate_group",
    CollectRow = "collect_row",
    CollectByte = "collect_byte",
    WindowRow = "window_row",
    WriteRow = "write_row",
    WriteByte = "write_byte",
    WriteFile = "write_file",
    BroadcastRow = "broadcast_row",
    BroadcastByte = "broadcast_byte",
    Crowding = "crowding",
    DiskByte = "disk_byte",
    NetworkByte = "network_byte",
    NetworkBlock = "network_block",
    WarmUp = "warm_up",
    ExecutorStart = "executor_start",
    TaskSpread = "task_spread",
    RunSpread = "run_spread",
    LogSpread = "log_spread",

    ColumnExpression = "column_expression",
    ColumnAlias = "column_alias",
    PlanCall = "plan_call",
    PlanColumn = "plan_column",
    PlanOperator = "plan_operator",
    PlanCell = "plan_cell",
    ResultColumn = "result_column",
    ViewCall = "view_call",
    ViewOperator = "view_operator",
    ListFile = "list_file",
    ListFolder = "list_folder",
    MicroBatch = "micro_batch",
    StatefulBatch = "stateful_batch",
    JdbcWriteSetUp = "jdbc_write_set_up",
    RangeRow = "range_row",
    GeneratedKey = "generated_key",
    ColumnarFile = "columnar_file",
    ScanColumn = "scan_column",
    ColumnarRow = "columnar_row",
    ScanValue = "scan_value",
    UnbatchedValue = "unbatched_value",
    ScanFooterColumn = "scan_footer_column",
    ListTask = "list_task",
    RddValue = "rdd_value",
    PythonRddRow = "python_rdd_row",
    PythonRddValue = "python_rdd_value",
    WideValue = "wide_value",
    ColumnValue = "column_value",
    WhenValue = "when_value",
    TransformValue = "transform_value",
    JvmTextRow = "jvm_text_row",
    JvmTextByte = "jvm_text_byte",
    JvmUdfRow = "jvm_udf_row",
    PythonTask = "python_task",
    PythonDaemon = "python_daemon",
    PythonWorker = "python_worker",
    PandasWorker = "pandas_worker",
    PickleRow = "pickle_row",
    PickleByte = "pickle_byte",
    ArrowRow = "arrow_row",
    ArrowByte = "arrow_byte",
    PythonQueueByte = "python_queue_byte",
    PythonCall = "python_call",
    PythonTextRow = "python_text_row",
    PythonTextByte = "python_text_byte",
    PandasTextRow = "pandas_text_row",
    PandasTextByte = "pandas_text_byte",
    PyarrowTextRow = "pyarrow_text_row",
    NestedLoopPair = "nested_loop_pair",
    InterpretedPair = "interpreted_pair",
    CartesianPair = "cartesian_pair",
    LimitRow = "limit_row",
    SaltByte = "salt_byte",
    StateSlot = "state_slot",
    StatePartition = "state_partition",
    StateKey = "state_key",
    JdbcConnect = "jdbc_connect",
    JdbcReadRow = "jdbc_read_row",
    JdbcReadByte = "jdbc_read_byte",
    JdbcFetch = "jdbc_fetch",
    JdbcScanRow = "jdbc_scan_row",
    JdbcInsertRow = "jdbc_insert_row",
    JdbcRewrittenRow = "jdbc_rewritten_row",
    JdbcBatch = "jdbc_batch",
    JdbcStatementRow = "jdbc_statement_row",
    JdbcWriteByte = "jdbc_write_byte",
    JdbcCommit = "jdbc_commit",
}

pub const COUNT: usize = NAMES.len();

/// The value of each [`Cost`]: seconds for one unit of work, or a relative spread.
#[derive(Debug, Clone, PartialEq)]
pub struct Costs(pub [f64; COUNT]);

/// About what a core's caches hold.
pub const CACHE: f64 = 8e6;

/// The share of random look-ups in a table of this size that go to main memory.
pub fn cache_misses(table: f64) -> f64 {
    (1.0 - CACHE / table.max(1.0)).max(0.0)
}

/// The version of the cost file's format.
pub const FILE_VERSION: u32 = 1;
/// The name of the default table.
pub const BUILT_IN: &str = "built-in";

/// Costs, with the name by which a result says that it used them.
#[derive(Debug, Clone, PartialEq)]
pub struct CostTable {
    pub name: String,
    pub costs: Costs,
}

impl CostTable {
    /// A job from a log has its times as factors on the built-in costs.
    pub fn of_log() -> Self {
        Self { name: "the log's".to_owned(), ..Self::default() }
    }
}

impl Default for CostTable {
    fn default() -> Self {
        Self { name: BUILT_IN.to_owned(), costs: Costs::default() }
    }
}

/// One line of the default table.
#[derive(Debug, Deserialize)]
pub struct Entry {
    pub value: f64,
    pub unit: String,
    pub source: String,
}

impl Costs {
    /// The default table, by name.
    pub fn entries() -> BTreeMap<String, Entry> {
        toml::from_str(concat!(include_str!("costs.toml"), include_str!("trap_costs.toml")))
            .expect("a test reads the built-in cost table")
    }

    pub fn with(mut self, cost: Cost, value: f64) -> Self {
        self.0[cost as usize] = value;
        self
    }
}

impl Default for Costs {
    fn default() -> Self {
        static DEFAULT: LazyLock<Costs> = LazyLock::new(|| {
            let entries = Costs::entries();
            Costs(std::array::from_fn(|cost| entries[NAMES[cost]].value))
        });
        DEFAULT.clone()
    }
}

impl Index<Cost> for Costs {
    type Output = f64;

    fn index(&self, cost: Cost) -> &f64 {
        &self.0[cost as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cost_has_a_value_a_unit_and_a_source() {
        let entries = Costs::entries();
        assert_eq!(entries.len(), COUNT);
        for name in NAMES {
            let entry = &entries[*name];
            assert!(entry.value >= 0.0 && !entry.unit.is_empty() && !entry.source.is_empty(), "{name}");
        }
    }
}
