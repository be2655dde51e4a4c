#!/usr/bin/env bash
# Makes the sample results in output/ again.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo run --release --locked -- run flights
