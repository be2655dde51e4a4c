#!/usr/bin/env bash
# Makes the sample results in output/ again.
set -euo pipefail
cd "$(dirname "$0")/.."
skewsim() { cargo run --quiet --release --locked -- "$@"; }
skewsim run flights
skewsim plan hot-key-join --scale 30 --deadline 10m --growth 4%/month --out output/capacity
