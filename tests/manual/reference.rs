//! Writes `docs/reference.md` from the code. `SKEWSIM_REWRITE=1 cargo test --test manual` brings it up to date.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use skewsim::input::BUILT_INS;
use skewsim::spark::Version;
use skewsim::spark::conf::{CHANGED_DEFAULTS, SETTINGS};
use skewsim::strategy;

use crate::{ROOT, SKEWSIM};

fn help(arguments: &[&str]) -> String {
    let done = Command::new(SKEWSIM).args(arguments).arg("--help").env_remove("COLUMNS").output().unwrap();
    String::from_utf8(done.stdout).unwrap().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn table(header: &str, rows: impl Iterator<Item = String>) -> String {
    let rule = "|---".repeat(header.split('|').count());
    format!("| {header} |\n{rule}|\n{}", rows.map(|row| format!("| {row} |\n")).collect::<String>())
}

fn reference() -> String {
    let overview = help(&[]);
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let command = |name: &str| format!("### {name}\n\n```text\n{}```\n", help(&[name]));
    let commands: Vec<String> = names.filter(|&name| name != "help").map(command).collect();
    let strategies = strategy::ALL.iter().map(|strategy| format!("`{}` | {}", strategy.name(), strategy.summary()));
    let scenarios =
        BUILT_INS.iter().map(|own| format!("[`{0}`](../scenarios/{0}.toml) | {1}", own.name, own.summary()));
    let settings = SETTINGS.iter().map(|setting| {
        let default = if setting.default.is_empty() { "unset".to_owned() } else { format!("`{}`", setting.default) };
        let changed = CHANGED_DEFAULTS.iter().filter(|(name, ..)| *name == setting.name);
        let earlier: String =
            changed.map(|(_, release, value)| format!("; `{value}` before {}", release.number())).collect();
        format!("`{}` | {default}{earlier} | {}", setting.name, setting.since.map(Version::number).unwrap_or_default())
    });
    format!(
        "# Reference\n\n\
         This page is generated from the code by `tests/manual/reference.rs`. `skewsim schema` prints the fields of a\n\
         [scenario](scenarios.md) in the same way.\n\n\
         ## Commands\n\n\
         Changes to the job apply before a strategy does, and `run` always has `as-is`. `--salts` is from 1 to 1,000,000.\n\n\
         The exit status is 0 when done, even if the job would fail in Spark;\n\
         2 for bad input or usage; and 1 for anything else. Data goes to standard output, and the rest to standard error. The\n\
         same input and seed give the same bytes on any number of threads.\n\n\
         {}\n## Strategies\n\n{}\n## Built-in scenarios\n\n{}\n## Spark settings\n\n\
         The model reads these. Any other real setting is accepted, and named in a note. The last column\n\
         is empty for a setting that Spark 2 had.\n\n{}",
        commands.join("\n"),
        table("name | what it does", strategies),
        table("name | what it teaches", scenarios),
        table("name | default | from Spark", settings),
    )
}

#[test]
fn the_reference_is_what_the_code_says() {
    let (page, text) = (Path::new(ROOT).join("docs/reference.md"), reference());
    if env::var_os("SKEWSIM_REWRITE").is_some() {
        fs::write(&page, &text).unwrap();
    }
    assert!(fs::read_to_string(page).unwrap() == text, "run `SKEWSIM_REWRITE=1 cargo test --test manual`");
}
