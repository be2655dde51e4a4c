//! Runs the shell blocks of each page, in order, in a folder of its own.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::{ROOT, SKEWSIM, pages};

/// `.ci/run` runs these on real Spark.
const ON_SPARK: [&str; 3] = ["from-table-to-fix.md", "skewsim verify", "skewsim calibrate"];

/// The page's `skewsim` commands, and the files that it writes out for them. Nothing else is run: no installer, no build.
fn script(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let mut in_file = false;
    let is_run = |line: &&str| {
        let is_text = in_file || line.starts_with("cat > ") && line.ends_with("<<'END'");
        in_file = is_text && *line != "END";
        is_text || line.starts_with("skewsim ") && !ON_SPARK.iter().any(|start| line.starts_with(start))
    };
    blocks.flat_map(str::lines).map(str::trim_start).filter(is_run).map(|line| format!("{line}\n")).collect()
}

/// The files that the pages take the reader to have.
fn furnished() -> TempDir {
    let folder = TempDir::new().unwrap();
    let own = |name: &str| folder.path().join(name);
    std::os::unix::fs::symlink(Path::new(ROOT).join("tests"), own("tests")).unwrap();
    for log in ["nightly.zstd", "main.zstd", "branch.zstd"] {
        fs::copy(own("tests/data/logs/healthy.zstd"), own(log)).unwrap();
    }
    fs::create_dir(own("orders")).unwrap();
    fs::write(own("orders/part-0.csv"), "customer_id,country,city\n1,NO,Oslo\n1,NO,Bergen\n2,PT,Porto\n").unwrap();
    folder
}

#[test]
fn every_command_in_the_manual_runs() {
    let path = format!("{}:{}", Path::new(SKEWSIM).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut commands = 0;
    for (page, text) in pages().into_iter().filter(|(page, _)| !page.ends_with(ON_SPARK[0])) {
        let (script, folder) = (script(&text), furnished());
        let done = Command::new("sh").args(["-exc", &script]).env("PATH", &path).current_dir(&folder).output().unwrap();
        assert!(done.status.success(), "{}\n{}", page.display(), String::from_utf8_lossy(&done.stderr));
        commands += script.lines().filter(|line| line.starts_with("skewsim ")).count();
    }
    assert!(commands > 30, "{commands}");
}
