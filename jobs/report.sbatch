#!/usr/bin/env bash
# Ends a study that jobs/slurm submitted: report.sbatch JOBS_FOLDER STUDY FOLDER
# shellcheck disable=SC2034
set -euo pipefail
jobs=$1 study=$2 folder=$3
# shellcheck source=jobs/common.sh
source "$jobs/common.sh"
load_site
conclude
