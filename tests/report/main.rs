//! What the commands write: which files, what they leave alone, and that names stay text.

mod folder;
mod names;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// A small skewed join whose table, key column and hot key have the given name.
fn scenario(name: &str) -> TempDir {
    let home = TempDir::new().unwrap();
    let cold: String = (0..200).map(|key| format!("key{key},1000\n")).collect();
    fs::write(home.path().join("keys.csv"), format!("key,count\n\"{}\",900000\n{cold}", name.replace('"', "\"\"")))
        .unwrap();
    let text = format!(
        r#"
        cluster = {{ executors = 4, cores = 2, memory = "4g" }}
        spark = {{ "spark.sql.shuffle.partitions" = 16, "spark.sql.autoBroadcastJoinThreshold" = -1 }}
        [tables.{name:?}]
        rows = 20_000_000
        partitions = 16
        payload = "50b"
        keys.{name:?} = {{ type = "string", histogram = "keys.csv" }}
        [tables.other]
        rows = 201
        partitions = 1
        keys.{name:?} = {{ type = "string", distribution = "unique" }}
        [job]
        from = {name:?}
        steps = [{{ op = "join", with = "other", on = {name:?}, how = "left" }}]
        "#
    );
    fs::write(home.path().join("job.toml"), text).unwrap();
    home
}

/// Runs a command line in `home`, and returns its standard output.
fn skewsim(home: &TempDir, line: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_skewsim")).current_dir(home).args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn read(home: &TempDir, file: &str) -> String {
    fs::read_to_string(home.path().join(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
}

/// The names in a folder, sorted, without the manifest.
fn listing(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name != ".skewsim-files.json").collect();
    names.sort();
    names
}
