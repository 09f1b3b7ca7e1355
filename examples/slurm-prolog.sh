#!/bin/bash
# A Slurm Prolog that checks one node's GPUs before a job. Use it where jobs take whole nodes. A
# prolog that fails or times out drains its node and requeues the job, so this one fails only on
# evidence, and gives up after 4 minutes. NCCL alone can take a minute to start. In slurm.conf, set
#   BatchStartTimeout=300
# and leave PrologEpilogTimeout unset, or at 300 or more.
#
# To catch a node that is slow all over, add --baseline with the report of a good node like it.

# A prolog has no search path.
export PATH=/usr/local/bin:/usr/bin:/bin
report=/var/log/collbench-prolog.json

# Another program on the GPUs would make a healthy node look slow.
if timeout 10 nvidia-smi --query-compute-apps=pid --format=csv,noheader | grep -q '^[0-9]'; then
  logger -t collbench "no verdict: the GPUs are in use"
  exit 0
fi

bad=$(mktemp) || exit 0
trap 'rm -f "$bad"' EXIT
# The job's variables must not hide GPUs, nor make this look like one of its ranks.
output=$(env -i "PATH=$PATH" timeout --preserve-status --kill-after 10 240 \
  collbench health --expect-gpus 8 --init-timeout 150s --budget 1m \
  --json "$report" --bad-hosts "$bad" 2>&1)
code=$?
reason=${output##*$'\n'}

# Wrong data, a hang, slowness or a missing GPU.
if [[ $code == [345] || -s $bad ]]; then
  scontrol update "NodeName=$SLURMD_NODENAME" State=DRAIN "Reason=collbench: $reason"
  exit 1
fi
# A slow start, an old driver or a missing library is no reason to drain.
((code == 0)) || logger -t collbench "no verdict (exit code $code): $reason"
exit 0
