#!/bin/bash
#SBATCH --job-name=collbench-health --exclusive --time=5
#SBATCH --ntasks-per-node=8 --gpus-per-node=8
# Finds the bad hosts of an allocation: sbatch --nodes 64 slurm-health.sbatch

srun collbench health --budget 2m --expect-hosts "$SLURM_JOB_NUM_NODES" --expect-gpus 8 \
  --json health.json --bad-hosts bad.txt --good-hosts good.txt
code=$?
if [[ -s bad.txt ]]; then
  echo "To drain them: scontrol update NodeName=$(paste -sd, bad.txt) State=DRAIN Reason=collbench"
fi
exit "$code"
