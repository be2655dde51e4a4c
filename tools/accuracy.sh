#!/usr/bin/env bash
# Prints the figures of docs/accuracy.md. Set SKEWSIM_EVENTLOGS to a folder of event logs to replay those too.
set -euo pipefail
cd "$(dirname "$0")"
cargo build --release --locked
cargo test --locked --test simulator -- --nocapture vectors recordings as_is_takes planted_effects
python -m sparklab.probes probes
python -m sparklab.accuracy probes
python -m sparklab.accuracy ../tests/data/recorded
python -m sparklab.whatif ../tests/data/whatif
