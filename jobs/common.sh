# shellcheck shell=bash disable=SC2034,SC2154
# What the job scripts share. They set $jobs to this folder. Users' words only ever travel as arguments.

say() { printf 'crosstalk: %s\n' "$*" >&2; }
refuse() { say "$*"; exit 2; }
usage() { sed -n '/^# shellcheck/q; 2,$s/^# \{0,1\}//p' "$0"; }

# The site's file may set only what differs from site.sh.
load_site() {
  # shellcheck source=jobs/site.sh
  source "$jobs/site.sh"
  if [[ -n ${CROSSTALK_SITE:-} ]]; then
    [[ -f $CROSSTALK_SITE ]] || refuse "CROSSTALK_SITE names $CROSSTALK_SITE, which is not a file"
    # shellcheck source=/dev/null
    source <(sed '1s/^\xef\xbb\xbf//; s/\r$//' "$CROSSTALK_SITE")
  fi
  ((${#modules[@]} == 0)) || module load "${modules[@]}"
  [[ -x $program ]] || refuse "$program is not there: build it, or set 'program' in the site's file"
}

# Sets study, counts, folder, hosts, time and run_words, the arguments of `crosstalk run`.
read_arguments() {
  case ${1:-} in
    run | health | scaling) study=$1 ;;
    -h | --help) usage; exit ;;
    *) refuse "the first word must be run, health or scaling; see $0 --help" ;;
  esac
  shift
  load_site
  counts=() hosts=() time=
  folder=crosstalk-$study-$(date +%Y%m%d-%H%M%S)
  local scenarios=() sets=()
  while (($# > 0)); do
    [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
    case $1 in
      -h | --help) usage; exit ;;
      --) shift; break ;;
      --nodes | --hosts | --time | --set | -o) (($# > 1)) || refuse "$1 needs a value" ;;&
      --nodes) IFS=, read -ra counts <<<"${2// /}"; shift ;;
      --hosts) IFS=, read -ra hosts <<<"${2// /}"; shift ;;
      --time) time=$2; shift ;;
      --set) sets+=(--set "$2"); shift ;;
      -o) folder=$2; shift ;;
      -*) refuse "$1 is no option of this script; those of 'crosstalk run' go after --" ;;
      *) scenarios+=("$1") ;;
    esac
    shift
  done
  [[ $study != health || ${#scenarios[@]} != 0 ]] || scenarios=(health)
  ((${#scenarios[@]} == 1)) || refuse "name one scenario; 'crosstalk list' shows the shipped ones"
  if [[ ${hosts[*]} == *"["* ]]; then
    mapfile -t hosts < <(IFS=,; scontrol show hostnames "${hosts[*]}")
    ((${#hosts[@]} > 0)) || refuse "--hosts: scontrol could not expand the list; name each host"
  fi
  ((${#counts[@]} > 0)) || counts=($((${#hosts[@]} > 0 ? ${#hosts[@]} : 1)))
  check_counts "${scenarios[@]}" "${sets[@]}"
  run_words=("${scenarios[@]}" "${sets[@]}" --backend "$backend" "$@")
  "$program" run "${run_words[@]}" -o "$folder" --dry-run || exit
}

# A slip in the scenario should show now, not after hours in the queue.
check_counts() {
  local count
  for count in "${counts[@]}"; do
    [[ $count =~ ^[1-9][0-9]{0,5}$ ]] || refuse "--nodes: '$count' is not a number of nodes"
    ((${#hosts[@]} == 0 || count <= ${#hosts[@]})) || refuse "--nodes $count is more than the ${#hosts[@]} of --hosts"
    "$program" plan "$@" --ranks $((count * gpus_per_node)) >/dev/null || exit
  done
  [[ -z $(printf '%s\n' "${counts[@]}" | sort | uniq -d) ]] || refuse "--nodes names a number twice"
  if [[ $study == scaling ]]; then
    ((${#counts[@]} > 1)) || refuse "a scaling study needs several numbers of nodes, as in --nodes 1,2,4"
  else
    ((${#counts[@]} == 1)) || refuse "only a scaling study takes several numbers of nodes"
  fi
}

resuming() { [[ " $* " == *" --resume "* ]]; }

make_folder() {
  mkdir -p -- "$(dirname -- "$folder")"
  { [[ -d $folder ]] && resuming "${run_words[@]}"; } || mkdir -- "$folder" ||
    refuse "give -o a folder that does not exist yet, or continue the study in it with -- --resume"
  folder=$(realpath -- "$folder")
}

# Where the run on $1 nodes goes.
run_folder() {
  if [[ $study == scaling ]]; then printf '%s\n' "$folder/nodes-$1"; else printf '%s\n' "$folder"; fi
}

# Sets `launch` to the words that start one rank for each GPU of $1 nodes through mpirun.
use_mpirun() {
  launch=(mpirun -n $(($1 * gpus_per_node)) --map-by "ppr:$gpus_per_node:node" "${mpirun_options[@]}" "${@:2}"
    env "${rank_environment[@]}")
}

# stop_on SIGNAL...: these ask the ranks to stop and save, and leave their name in `stopped`.
stop_on() {
  local signal
  stopped='' step=''
  for signal; do
    # shellcheck disable=SC2064 # the signal's name is known now
    trap "stopped=SIG$signal; stop_ranks" "$signal"
  done
}

stop_ranks() { [[ -z $step ]] || kill -USR1 "$step" 2>/dev/null || true; }

# `crosstalk run` with these arguments, unless a stop has come. In the background, so that traps run meanwhile.
measure() {
  [[ -z $stopped ]] || return 0
  "${launch[@]}" "$program" run "$@" &
  step=$!
  # A signal ends `wait` early.
  while kill -0 "$step" 2>/dev/null; do wait "$step" || true; done
  local status=0
  wait "$step" || status=$?
  step=
  return "$status"
}

check_machines() { "${launch[@]}" "$program" doctor --backend "$backend" | tee "$folder/doctor.txt" || true; }

# After a node has failed, any rank's file may be missing.
has_traces() {
  local traces=("$1"/rank-*.h5)
  [[ -f ${traces[0]} ]]
}

# Writes what a study ends with. Returns the worst exit status of the commands.
conclude() {
  local runs=("$folder") status=0 run
  if [[ $study == scaling ]]; then
    runs=()
    for run in "$folder"/nodes-*; do ! has_traces "$run" || runs+=("$run"); done
    ((${#runs[@]} > 0)) || { say "no run of the study left a trace in $folder"; return 3; }
    "$program" scaling "${runs[@]}" | tee "$folder/scaling.txt" || status=$?
  elif ! has_traces "$folder"; then
    return 0
  elif [[ $study == health ]]; then
    "$program" diagnose "$folder" --format json >"$folder/diagnosis.json" || status=$?
    "$program" diagnose "$folder" | tee "$folder/diagnosis.txt" || status=$?
  fi
  "$program" report "${runs[@]}" -o "$folder/report.html" || status=$(($? > status ? $? : status))
  return "$status"
}
