# shellcheck shell=bash
# Unpacks Debian's packages on demand, without root, for tests to run. Sourced by ./dev.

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
