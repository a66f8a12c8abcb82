# shellcheck shell=bash
# Creates conda-forge environments on demand, without root. Sourced by ./dev.

CACHE=${EBBKV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ebbkv}

MICROMAMBA_RELEASE=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# download URL FILE
download() {
  if type -P curl >/dev/null; then
    curl --fail --silent --show-error --location --connect-timeout 30 --output "$2" "$1"
  elif type -P wget >/dev/null; then
    wget --no-verbose --tries=1 --timeout=30 --output-document="$2" "$1"
  else
    say "Neither curl nor wget is on PATH"
    return 1
  fi
}

# Prints the path of the pinned micromamba, downloading it if need be. EBBKV_MICROMAMBA_URL
# names another place to get it from, and EBBKV_MICROMAMBA_SHA256 another sum to expect.
fetch_micromamba() (
  local platform sum remedy="put micromamba, mamba or conda on PATH, then run this again"
  # A release asset is bin/micromamba from conda-forge's package of the same version.
  case $(uname -sm) in
    'Linux x86_64')
      platform=linux-64 sum=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
      ;;
    'Linux aarch64')
      platform=linux-aarch64 sum=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7
      ;;
    *) die "no micromamba is pinned for $(uname -sm); $remedy" ;;
  esac
  sum=${EBBKV_MICROMAMBA_SHA256:-$sum}
  local url=${EBBKV_MICROMAMBA_URL:-$MICROMAMBA_RELEASE/micromamba-$platform}
  local program=$CACHE/installers/${sum:0:12}/micromamba

  if [[ ! -x $program ]]; then
    say "Downloading $url"
    mkdir -p "${program%/*}"
    partial=$(mktemp "$program.XXXXXX") || exit
    trap 'rm -f "$partial"' EXIT
    download "$url" "$partial" || die "could not download $url; $remedy"
    [[ $(sha256sum <"$partial") == "$sum  -" ]] || die "the SHA-256 of $url is not $sum; $remedy"
    chmod +x "$partial" && mv "$partial" "$program" || exit
  fi
  echo "$program"
)

# Prints the path of micromamba, mamba or conda.
find_installer() {
  type -P micromamba || type -P mamba || type -P conda || fetch_micromamba
}

# list_items INDENT FILE: the items of a YAML list that start INDENT spaces in.
list_items() { sed -En "s/ *#.*//; /:\$/d; s/^ {$1}- //p" "$2"; }

# create_env PREFIX FILE
# Names the packages itself, as only `create` means the same to every installer: `env create`
# rejects --yes in old conda and mamba, and takes "nodefaults" for a channel in conda 26.7.
create_env() {
  local installer packages pip_packages
  installer=$(find_installer) || return
  mapfile -t packages < <(list_items 2 "$2")
  mapfile -t pip_packages < <(list_items 6 "$2")
  MAMBA_ROOT_PREFIX=$CACHE/mamba "$installer" create --yes --prefix "$1" \
    --override-channels --channel conda-forge "${packages[@]}" || return
  ((${#pip_packages[@]} == 0)) ||
    "$1/bin/python" -I -m pip install --quiet --root-user-action=ignore \
      --cache-dir "$CACHE/pip" "${pip_packages[@]}"
}

# ensure_prefix NAME FILE CREATE: prints the prefix of the environment that FILE describes, after
# `CREATE PREFIX FILE` if need be. It is named after FILE's content, so a new pin gives a new one.
ensure_prefix() {
  local name=$1 file=$2 create=$3 prefix
  prefix=$CACHE/envs/$name-$(grep -v '^#' "$file" | sha256sum | cut -c1-12)
  mkdir -p "$CACHE/envs"
  (
    flock 9
    [[ -e $prefix/.complete ]] && exit
    say "Installing the $name environment in $prefix"
    rm -rf "$prefix"
    # Not --quiet, with which micromamba does not even say why it failed.
    if ! "$create" "$prefix" "$file" &>"$prefix.log" </dev/null; then
      tail -n 20 "$prefix.log" >&2
      die "could not install $file; mend the cause above (all in $prefix.log), then run this again"
    fi
    touch "$prefix/.complete"
  ) 9>"$prefix.lock" || return
  echo "$prefix"
}

ensure_env() { ensure_prefix "$1" "$2" create_env; }
