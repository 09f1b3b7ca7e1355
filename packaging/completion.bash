# shellcheck shell=bash
# Written by 'collbench help --completion'.

_collbench() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
  if [[ $current == -* ]]; then
    case ${COMP_WORDS[1]} in
      kernels) words='--help --device --size --compare' ;;
      info) words='--help --mpi-lib --nccl-lib --nccl-tuner --pjrt-plugin' ;;
      selftest) words='--help --transport --device --ranks --expect-hosts --expect-gpus --gpus --share-gpu --first-gpu --topology --mpi-lib --nccl-lib --register --init --cta-policy --nccl-tuner --pjrt-plugin --iters --warmup --timing --clock --combine --check --timeout --init-timeout --seed --min-busbw --max-latency --config --profile --filter --inject --list --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts --dump' ;;
      reshard) words='--help --mesh --global-shape --from --to --dtypes --transport --device --ranks --expect-hosts --expect-gpus --gpus --share-gpu --first-gpu --topology --mpi-lib --nccl-lib --register --init --cta-policy --nccl-tuner --pjrt-plugin --iters --warmup --timing --clock --combine --check --timeout --init-timeout --seed --min-busbw --max-latency --config --profile --filter --inject --list --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts --dump' ;;
      nccl-tests) words='--help --nthreads --ngpus --minbytes --maxbytes --stepbytes --stepfactor --iters --agg_iters --warmup_iters --run_cycles --parallel_init --check --op --datatype --root --blocking --timeout --cudagraph --report_timestamps --output_file --average --local_register --cta_policy --unalign --json --label --init-timeout --topology --nccl-lib --mpi-lib --device_cta_count --per_iter_skip --device_implementation --per_iter_timing --report_cputime --memory --stream_null --tuning --host_rma_implementation' ;;
      report) words='--help --by --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts --collective --ranks' ;;
      import) words='--help --collective --ranks --date --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts' ;;
      repeat) words='--help --out --label' ;;
      history) words='--help --tolerance --since --config --collective --ranks --date --label --json --junit --html --markdown --csv' ;;
      compare) words='--help --tolerance --allow --config --budget --collective --ranks --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts' ;;
      gate) words='--help --baseline --candidate --budget --out --tolerance --allow --config --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts' ;;
      tune) words='--help --out --budget --launcher --launches --algorithms --workload --sizes --dtypes --ops --root --groups --mesh --axes --placement --transport --device --ranks --expect-hosts --expect-gpus --gpus --share-gpu --first-gpu --topology --mpi-lib --nccl-lib --register --init --cta-policy --nccl-tuner --pjrt-plugin --iters --warmup --timing --clock --combine --check --timeout --init-timeout --seed --min-busbw --max-latency --config --profile --filter --inject --list --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts --dump' ;;
      replay) words='--help --in-order --shrink --steps --save-workload --transport --device --ranks --expect-hosts --expect-gpus --gpus --share-gpu --first-gpu --topology --mpi-lib --nccl-lib --register --init --cta-policy --nccl-tuner --pjrt-plugin --iters --warmup --timing --clock --combine --check --timeout --init-timeout --seed --min-busbw --max-latency --config --profile --filter --inject --list --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts --dump' ;;
      health) words='--help --budget --duration --tolerance --sizes --all-pairs --baseline --good-hosts --nagios --transport --device --ranks --expect-hosts --expect-gpus --gpus --share-gpu --first-gpu --topology --mpi-lib --nccl-lib --register --init --cta-policy --nccl-tuner --pjrt-plugin --iters --warmup --timing --clock --timeout --init-timeout --seed --min-busbw --max-latency --config --profile --inject --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts' ;;
      verify) words='--help --level --duration --algorithms --transport --device --ranks --expect-hosts --expect-gpus --gpus --share-gpu --first-gpu --topology --mpi-lib --nccl-lib --register --init --cta-policy --nccl-tuner --pjrt-plugin --iters --warmup --timing --clock --combine --check --timeout --init-timeout --seed --min-busbw --max-latency --config --profile --filter --inject --list --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts --dump' ;;
      *) words='--help --version --sizes --counts --dtypes --ops --root --groups --mesh --axes --pairs --skew --matrix --placement --offset --data --algorithms --shape --dim --concat-dim --tensors --coalesce --in-flight --aggregate --graph --onto --backward --transport --device --ranks --expect-hosts --expect-gpus --gpus --share-gpu --first-gpu --topology --mpi-lib --nccl-lib --register --init --cta-policy --nccl-tuner --pjrt-plugin --iters --warmup --timing --clock --combine --check --timeout --init-timeout --seed --min-busbw --max-latency --config --profile --filter --inject --list --label --json --junit --html --markdown --csv --gbench --prometheus --bad-hosts --dump' ;;
    esac
  elif ((COMP_CWORD == 1)); then
    words='all_reduce reduce broadcast all_gather all_gather_v gather scatter reduce_scatter all_to_all all_to_all_v collective_permute barrier all verify health replay tune gate compare history repeat import report nccl-tests reshard selftest info kernels help'
  else
    case $previous in
      --allow) words='ranks transport timing calls device workload all' ;;
      --by) words='ranks' ;;
      --check) words='none all' ;;
      --clock) words='device host' ;;
      --collective) words='all_reduce reduce broadcast all_gather all_gather_v gather scatter reduce_scatter all_to_all all_to_all_v collective_permute barrier' ;;
      --combine) words='slowest mean fastest first' ;;
      --cta-policy) words='default efficiency zero' ;;
      --data) words='ordinal rank ones random equal overflow' ;;
      --device) words='cpu cuda' ;;
      --groups) words='even-odd node rail rack' ;;
      --init) words='blocking non-blocking' ;;
      --level) words='quick full' ;;
      --placement) words='out in both' ;;
      --register) words='none local symmetric' ;;
      --timing) words='pipelined isolated' ;;
      --transport) words='local mpi nccl gloo xla auto' ;;
      -d | --dtypes) words='float32 float64 float16 bfloat16 float8_e4m3 float8_e5m2 int8 int16 int32 int64 uint8 uint16 uint32 uint64 all' ;;
      -o | --ops) words='sum prod min max avg premulsum all' ;;
      nccl-tests) words='all_reduce reduce broadcast all_gather all_gather_v gather scatter reduce_scatter all_to_all all_to_all_v collective_permute barrier' ;;
      tune) words='all_reduce reduce broadcast all_gather all_gather_v gather scatter reduce_scatter all_to_all all_to_all_v collective_permute barrier all' ;;
      verify) words='quick full' ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}

complete -o default -F _collbench collbench
