fn main() {
    for p in std::env::args().skip(1) {
        match skewsim::eventlog::read(&p) {
            Err(e) => println!("{e}"),
            Ok(a) => {
                let ended = a.tasks().filter(|t| t.outcome != skewsim::eventlog::Outcome::Unfinished).count();
                let sql: Vec<_> = a.stages.iter().filter(|s| a.query_of(s).is_some()).collect();
                println!(
                    "{} {},{},{},{},{:?},{:?} local={} broken={} cut={} orphans={} sql={} unplaced={} nojob={} cached={}",
                    p.rsplit('/').next().unwrap(),
                    ended,
                    a.tasks().filter(|t| t.succeeded()).count(),
                    a.completed_stage_attempts,
                    a.tasks().filter(|t| t.succeeded()).map(|t| t.write_bytes.0).sum::<u64>(),
                    a.end,
                    a.peak_cores,
                    a.local,
                    a.broken_lines,
                    a.cut_short,
                    a.stages
                        .iter()
                        .filter(|s| s.parents.is_empty() && s.tasks.iter().any(|t| t.read_bytes().0 > 0))
                        .count(),
                    sql.len(),
                    sql.iter().filter(|s| s.operators.is_empty()).count(),
                    a.stages.iter().filter(|s| s.job.is_none()).count(),
                    a.cached.len()
                );
            }
        }
    }
}
