# shellcheck shell=bash
# Completion for collbench. Options come from the program's own help, so they cannot go stale.

_collbench() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
  local collectives='all_reduce reduce broadcast all_gather all_gather_v gather scatter
    reduce_scatter all_to_all all_to_all_v collective_permute barrier'
  if ((COMP_CWORD == 1)); then
    words="all $collectives $("$1" --help | sed -nE '/^Examples/q; s/^ +collbench ([a-z][a-z-]+) .*/\1/p')"
  elif [[ $current == -* ]]; then
    words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
      sed -nE '/^Examples/q; s/^ {1,4}(-[[:alpha:]], ?)?(--[a-z_-]+).*/\2/p')
  else
    case $previous in
      nccl-tests | --collective) words=$collectives ;;
      verify) words='quick full' ;;
      --transport) words='auto local mpi nccl gloo xla' ;;
      --by) words=ranks ;;
      --device) words='cpu cuda' ;;
      --timing) words='pipelined isolated' ;;
      --groups) words='even-odd node rail rack' ;;
      --placement) words='out in both' ;;
      -o | --ops) words='sum prod min max avg premulsum all' ;;
      -d | --dtypes) words="all float{16,32,64} bfloat16 float8_{e4m3,e5m2} {u,}int{8,16,32,64}" ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}

complete -o default -F _collbench collbench
