//! Where a JDBC read cuts its partition column (`JDBCRelation.columnPartition`).

use std::num::NonZero;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use super::Version;

/// The value at which each task but the first begins. The first also takes NULLs, and the bounds filter nothing.
///
/// Spark computes in Scala's 34-digit decimals, and whole numbers would put some cuts off by one.
pub fn cuts(lower: i64, upper: i64, partitions: u32) -> Vec<i128> {
    let count = i128::from(partitions).min(i128::from(upper) - i128::from(lower));
    if count <= 1 {
        return Vec::new();
    }
    let digits = NonZero::new(34).expect("it is not zero");
    let rounded = |number: BigDecimal| number.with_precision_round(digits, RoundingMode::HalfEven);
    let tasks = BigDecimal::from(count);
    let share = |bound: i64| rounded(BigDecimal::from(bound) / &tasks).with_scale_round(18, RoundingMode::HalfEven);
    let exact = rounded(share(upper) - share(lower));
    let stride = exact.with_scale_round(0, RoundingMode::Down).max(1.into());
    let lost = rounded(rounded((exact - &stride) * &tasks) / &stride);
    let shift = rounded(rounded(lost.half()) * &stride).with_scale_round(0, RoundingMode::HalfUp);
    let [shift, stride] = [shift, stride].map(|number| number.to_i128().unwrap_or_default());
    (1..count).map(|task| i128::from(lower) + shift + task * stride).collect()
}

/// The rows in each fetch from PostgreSQL when `fetchsize` is unset. With 0, its driver takes the whole result.
pub fn postgresql_fetch_size(version: Version) -> u32 {
    if version.is_from(4, 2) { 1000 } else { 0 }
}
