#!/bin/bash
#SBATCH --job-name=collbench-health --exclusive --time=15 --propagate=NONE
#SBATCH --ntasks-per-node=8 --gpus-per-node=8
# Finds the bad hosts of an allocation: sbatch --nodes 64 slurm-health.sbatch
#
# Each task takes one GPU, but must see all of its node's for NCCL to find NVLink, which
# --gpus-per-task would prevent. --propagate=NONE keeps a login node's limit on locked memory from
# the NICs. --time leaves room for 5 minutes of start-up before the budget.
#
# The switches come from the job's own topology. The limits catch a fleet that is slow all over:
# host= is for NVLink inside a node, and pairs= for two nodes with all their NICs. Set them a little
# under what an accepted run shows, or give that run's report as --baseline.

# By job, so that an earlier job's list is never taken for this one's.
bad=bad-$SLURM_JOB_ID.txt
srun --kill-on-bad-exit=0 --propagate=NONE \
  collbench health --budget 2m --expect-hosts "$SLURM_JOB_NUM_NODES" --expect-gpus 8 \
  --min-busbw host=200GB/s,pairs=40GB/s \
  --json "health-$SLURM_JOB_ID.json" --bad-hosts "$bad" --good-hosts "good-$SLURM_JOB_ID.txt"
code=$?
if [[ -s $bad ]]; then
  echo "To drain them: scontrol update NodeName=$(paste -sd, "$bad") State=DRAIN Reason=collbench"
fi
exit "$code"
