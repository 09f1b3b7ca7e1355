#!/bin/bash
# A Slurm Prolog that checks one node's GPUs before a job. Use it where jobs take whole nodes. A
# prolog has no PATH, and one that fails drains its node and requeues the job.

bad=/run/collbench-bad-hosts
: >"$bad"
# A job's own launcher variables must not make this look like one of its ranks.
output=$(/usr/bin/env -i /usr/local/bin/collbench health --expect-gpus 8 --budget 25s \
  --json /var/log/collbench-prolog.json --bad-hosts "$bad" 2>&1)
code=$?
reason=${output##*$'\n'}

# Wrong data, a hang, slowness or a missing GPU.
if [[ $code == [345] || -s $bad ]]; then
  /usr/bin/scontrol update "NodeName=$SLURMD_NODENAME" State=DRAIN "Reason=$reason"
  exit 1
fi
# A check that could not run or could not tell is no reason to drain.
((code == 0)) || /usr/bin/logger -t collbench "$reason"
exit 0
