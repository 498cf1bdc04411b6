#!/usr/bin/env bash
# Usage: unshare --net --uts --pid --fork --kill-child --mount-proc slurm_cluster.sh FOLDER
#
# Is the first process of a two-node Slurm cluster, with its files in FOLDER. The namespaces have no interface
# but loopback, which is why it can do without authentication, and everything ends with this process.
set -euo pipefail
[[ $$ == 1 ]] || { echo "start this through unshare, as its first lines show" >&2; exit 2; }
folder=$1
nodes=(gpu01 gpu02)

hostname head
ip link set lo up
# Slurm resolves addresses with AI_ADDRCONFIG, for which 127.0.0.1 does not count as one.
ip address add 127.0.1.1/8 dev lo

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=crosstalk
SlurmctldHost=head(127.0.0.1)
StateSaveLocation=$folder
SlurmctldPidFile=$folder/head.pid
SlurmdPidFile=$folder/%n/pid
SlurmdSpoolDir=$folder/%n/spool
TmpFS=$folder/%n
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=gpu[01-02] NodeAddr=127.0.0.1,127.0.0.1 Port=[6821-6822] CPUs=8
PartitionName=batch Nodes=ALL Default=YES
END

slurmctld -D &
for node in "${nodes[@]}"; do
  mkdir "$folder/$node"
  # With a name and shared memory of its own, MPI takes it for another machine.
  # shellcheck disable=SC2016
  unshare --uts --mount bash -c 'hostname "$0" && mount -t tmpfs tmpfs /dev/shm && exec slurmd -D -N "$0"' "$node" &
done
wait
