# shellcheck shell=bash
# Creates conda-forge environments on demand, without root. Sourced by ./dev.

CACHE=${EBBKV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ebbkv}

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the path of micromamba, mamba or conda.
find_installer() {
  type -P micromamba || type -P mamba || type -P conda
}

# Prints the prefix of the environment that a file describes, creating it if need be.
# The prefix is named after the file's content, so a changed pin gives a fresh environment.
ensure_env() {
  local name=$1 file=$2 prefix installer
  prefix=$CACHE/envs/$name-$(grep -v '^#' "$file" | sha256sum | cut -c1-12)
  mkdir -p "$CACHE/envs"
  (
    flock 9
    [[ -e $prefix/.complete ]] && exit
    installer=$(find_installer) || exit
    say "Installing the $name environment in $prefix"
    rm -rf "$prefix"
    MAMBA_ROOT_PREFIX=$CACHE/mamba "$installer" env create --yes --quiet --prefix "$prefix" --file "$file" >&2 ||
      die "could not install $file; check that conda-forge is reachable, then run this again"
    touch "$prefix/.complete"
  ) 9>"$prefix.lock" || return
  echo "$prefix"
}
