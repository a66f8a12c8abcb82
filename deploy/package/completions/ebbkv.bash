# shellcheck shell=bash
# The program knows its commands and flags. Where it offers nothing, files are completed.
_ebbkv() {
  mapfile -t COMPREPLY < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _ebbkv ebbkv
