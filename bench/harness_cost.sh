#!/usr/bin/env bash
# Usage: bench/harness_cost.sh [RANKS...]
#
# The harness's own cost on the CPU device, by default at 2 to 64 ranks. Build it with
# `cmake --build build --target harness_cost`. BUILD names another build folder.
# With more ranks than cores, the times are mostly those of the scheduler; such rows are marked.
set -euo pipefail
[[ ${1:-} != -* ]] || { sed -n '2,/^[^#]/s/^# \?//p' "$0"; exit; }
(($# > 0)) || set -- 2 4 8 16 32 64
program=${BUILD:-$(dirname "$0")/../build}/bench/harness_cost
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

echo "ranks start-up ms clock sync us clock bound us between batches us between points ms peak RSS MiB"
for ranks; do
  row=$(mpirun -n "$ranks" --oversubscribe --bind-to none "$program" "$scratch/$ranks" 2>"$scratch/log") ||
    { cat "$scratch/log" >&2; exit 3; }
  if ((ranks > $(nproc))); then echo "$row  (on $(nproc) cores)"; else echo "$row"; fi
done
