# shellcheck shell=bash
# Unpacks Debian's packages on demand for tests to run, and makes whole systems. Sourced by ./dev.

# unpack_packages PREFIX FILE: those that FILE lists, and what they need that this system lacks.
unpack_packages() {
  local prefix=$1 apt=$1/apt packages package
  mapfile -t packages < <(grep -v '^#' "$2")
  mkdir -p "$apt"/{lists,archives}/partial
  # Lists and archives of our own, so that the system's stay as they are.
  local options=(-o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o Debug::NoLocking=1
    -o APT::Sandbox::User=root --quiet --yes)
  apt-get "${options[@]}" update || return
  apt-get "${options[@]}" install --download-only --reinstall --no-install-recommends \
    "${packages[@]}" || return
  for package in "$apt"/archives/*.deb; do dpkg-deb --extract "$package" "$prefix" || return; done
  rm -rf "$apt"
}

# Prints the directory that holds a list's packages, laid out like /.
ensure_debian() {
  type -P apt-get >/dev/null ||
    die "the $1 tests use Debian's packages; run them on Debian 12, or leave out --all"
  ensure_prefix "$1" "$2" unpack_packages
}

# make_root PREFIX FILE: a Debian 12 of its own, with the packages that FILE lists.
make_root() {
  local root=$1 tools plain wanted fetched
  mapfile -t wanted < <(grep -Ev '^(#|fetch )' "$2")
  mapfile -t fetched < <(sed -n 's/^fetch //p' "$2")
  if [[ ${wanted[0]} == debootstrap\ * ]]; then
    tools=$(env_prefix hosts) || return
    DEBOOTSTRAP_DIR=$tools/usr/share/debootstrap unshare --mount \
      "$tools/usr/sbin/debootstrap" --variant="${wanted[0]#* }" bookworm "$root"
    return
  fi
  plain=$(env_prefix plain) && cp -a "$plain" "$root" && rm "$root/.complete" || return
  local apt=(chroot "$root" env DEBIAN_FRONTEND=noninteractive apt-get --yes --no-install-recommends)
  "${apt[@]}" update && "${apt[@]}" -o Dpkg::Options::=--force-unsafe-io install "${wanted[@]}" &&
    "${apt[@]}" install --download-only "${fetched[@]}"
}

ensure_root() {
  ((EUID == 0)) || die "the tests of deploy/ make Debian hosts; run them as root, or leave out --all"
  ensure_prefix "$1" "$2" make_root
}
