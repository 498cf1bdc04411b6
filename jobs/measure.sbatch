#!/usr/bin/env bash
# One run, in a job that jobs/slurm submitted: measure.sbatch JOBS_FOLDER STUDY FOLDER ARGUMENTS_OF_RUN...
# shellcheck disable=SC2154
set -euo pipefail
jobs=$1 study=$2 folder=$3
shift 3

# shellcheck source=jobs/common.sh
source "$jobs/common.sh"
stop_on USR1 # Slurm's warning before the time limit
load_site
if [[ $launcher == mpirun ]]; then
  use_mpirun "$SLURM_JOB_NUM_NODES"
else
  # Ranks bind themselves. If one dies, the others must live long enough to save their traces and name it.
  launch=(srun --mpi="$mpi_plugin" --cpus-per-task="$cpus_per_rank" --cpu-bind=none --kill-on-bad-exit=0
    env "${rank_environment[@]}")
fi

restarts=${SLURM_RESTART_COUNT:-0}
((restarts == 0)) || resuming "$@" || set -- "$@" --resume
[[ $study != health ]] || check_machines

status=0
measure "$@" -o "$(run_folder "$SLURM_JOB_NUM_NODES")" || status=$?

if [[ -n $stopped ]]; then
  if ((restarts < most_requeues)); then
    say "the time limit is near: job $SLURM_JOB_ID goes back to the queue and will resume"
    exec scontrol requeue "$SLURM_JOB_ID"
  fi
  say "giving up after $restarts requeues; the points measured so far are in $folder"
  status=3
fi
[[ $study == scaling ]] || conclude || status=$(($? > status ? $? : status))
exit "$status"
