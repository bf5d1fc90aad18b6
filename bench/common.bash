# shellcheck shell=bash
# What the parts of the benchmark share. Each prints one JSON object for each run: the part, who
# was measured, and the figures.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PATH=$root/bin:$root/build/obj/tools:$PATH:/usr/sbin
: "${RUNS:=5}"

say() { echo "bench: $*" >&2; }
die() { say "$*" && exit 1; }

# label PART WHO
label() {
    jq -c --arg part "$1" --arg who "$2" '{$part, $who} + .'
}
