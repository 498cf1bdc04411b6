# shellcheck shell=bash disable=SC2034,SC2154
# Everything that is particular to your cluster. Edit it here, or name a copy in CROSSTALK_SITE.

# The program, on a file system that all nodes see: that of this checkout, or else the installed one.
program=$(command -v "$jobs/../build/crosstalk" || command -v crosstalk || echo "$jobs/../build/crosstalk")

modules=()                         # (cuda/13.0 openmpi/5.0 nccl hdf5)

gpus_per_node=8                    # there is one rank for each
cpus_per_rank=4                    # NCCL, the host's lanes and the watchdog need threads of their own
backend=cuda                       # with cpu, no GPU is asked for and gpus_per_node is the ranks of a node

# Slurm
account=
partition=
report_partition=                  # for the job that ends a scaling study; it needs no GPU
time_limit=00:30:00
launcher=srun                      # or mpirun, if your MPI was built without Slurm's PMIx
mpi_plugin=pmix                    # srun --mpi=list shows the choices
sbatch_options=(--exclusive)       # neighbours on a node spoil a measurement
warning_seconds=120                # stop and requeue this long before the time limit
most_requeues=10

# mpirun. Ranks bind themselves next to their GPU.
mpirun_options=(--bind-to none)

# Variables for the ranks, such as (NCCL_SOCKET_IFNAME=eth0).
rank_environment=()
