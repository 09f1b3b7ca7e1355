#!/bin/bash
# A Slurm Prolog that checks one node's GPUs before a job. Use it where jobs take whole nodes. A
# prolog has no PATH, and one that fails drains its node and requeues the job.

# A job's own launcher variables must not make this look like one of its ranks.
reason=$(/usr/bin/env -i /usr/local/bin/collbench health --expect-gpus 8 --budget 25s \
  --json /var/log/collbench-prolog.json 2>&1)
case $? in
  3 | 4 | 5)
    /usr/bin/scontrol update "NodeName=$SLURMD_NODENAME" State=DRAIN "Reason=${reason##*$'\n'}"
    exit 1
    ;;
  0) ;;
  # A check that could not run or could not tell is no reason to drain.
  *) /usr/bin/logger -t collbench "${reason##*$'\n'}" ;;
esac
exit 0
