# shellcheck shell=bash
# ./dev lint: formatters and linters, the cheap ones first. Sourced by ./dev.

# on_files PATTERN... -- COMMAND...: runs COMMAND on the files that git has or would add.
on_files() {
  local patterns=() files=() file
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  shift
  while IFS= read -rd '' file; do
    [[ ! -e $file ]] || files+=("$file")
  done < <(git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}")
  ((${#files[@]} > 0)) || die "git lists no ${patterns[*]} files; run this in a git checkout"
  "$@" "${files[@]}"
}

in_clients() { "$ROOT/tests/clients/with_toolchains.sh" "$@"; }

in_web() {
  use_toolchain
  (cd "$ROOT/web" && PATH=$NODE/bin:$PATH "$ROOT/tools/npm.sh" "$@")
}

in_binding() {
  use_toolchain
  (cd "$ROOT/src/raft/binding" && PATH=$RUST/bin:$PATH CARGO_TARGET_DIR=$ROOT/build/cargo "$ROOT/tools/cargo.sh" "$@")
}

fix_sources() {
  say "Fixing what can be fixed"
  on_files '*.h' '*.c' '*.cc' -- "$LINTERS/clang-format" -i
  "$LINTERS/ruff" check --quiet --fix-only
  "$LINTERS/ruff" format --quiet
  in_clients go gofmt -w . "$ROOT/tests/faults"
  in_clients rust cargo fmt
  in_binding fmt
  # What eslint cannot fix, the checks that follow report.
  in_clients node node_modules/.bin/eslint --fix >/dev/null || true
  in_web run --silent fix >/dev/null || true
}

lint_format() {
  say "clang-format"
  on_files '*.h' '*.c' '*.cc' -- "$LINTERS/clang-format" --dry-run --Werror ||
    die "some C++ is not formatted; run ./dev lint --fix"
}

lint_shell() {
  say "shellcheck"
  on_files dev '*.sh' '*.bash' .ci/run 'deploy/package/debian/p*' -- "$LINTERS/shellcheck" --external-sources
}

lint_python() {
  say "ruff and mypy"
  "$LINTERS/ruff" check --quiet
  "$LINTERS/ruff" format --quiet --check || die "some Python is not formatted; run ./dev lint --fix"
  local python
  python=$(env_prefix dashboard)/bin/python
  on_files 'tools/*.py' 'bench/*.py' -- "$LINTERS/mypy" --no-error-summary \
    --python-executable "$python"
}

lint_web() {
  say "tsc, eslint and prettier on the dashboard"
  in_web run --silent lint
}

lint_client_tests() {
  say "gofmt, go vet and eslint"
  in_clients go gofmt -d . "$ROOT/tests/faults" ||
    die "some Go is not formatted; run ./dev lint --fix"
  in_clients go go vet ./...
  in_clients go go -C "$ROOT/tests/faults/histories" vet ./...
  in_clients node node_modules/.bin/eslint --max-warnings 0
  say "rustfmt and clippy"
  in_clients rust cargo fmt --check || die "some Rust is not formatted; run ./dev lint --fix"
  # This build goes through clippy, and the tests reuse it.
  in_clients rust cargo test --quiet --locked --no-run
}

lint_deployment() {
  say "ansible-lint and helm lint"
  local tools
  tools=$(env_prefix deploy)/bin
  (cd "$ROOT/deploy/ansible" && PATH=$tools:$PATH ANSIBLE_HOME=$CACHE/ansible LC_ALL=C.UTF-8 \
    ANSIBLE_INVENTORY=inventory.example.yml ansible-lint --offline --strict -q)
  "$tools/helm" lint --strict --quiet "$ROOT/deploy/helm/ebbkv"
}

lint_java() {
  say "checkstyle and javac"
  in_java --quiet checkstyle:check test-compile
}

lint_binding() {
  say "rustfmt and clippy on the Raft binding"
  in_binding fmt --check || die "some Rust is not formatted; run ./dev lint --fix"
  in_binding clippy --quiet --release --locked
}

# lint_tidy [FILE...]
lint_tidy() {
  say "clang-tidy"
  "$LINTERS/clang-tidy" --verify-config --config-file="$ROOT/.clang-tidy" >/dev/null
  # A whole layer at a time, as it is compiled, since most of the time goes to libraries' headers.
  # Named sources are read by themselves, which also finds an #include that a neighbour supplies.
  local dir=$ROOT/build
  if [[ $# -eq 0 ]]; then
    configure "$dir"
  else
    dir=$dir/lint
    configure "$dir" -DEBBKV_UNITY=OFF
  fi
  # Brings compile_commands.json and the generated headers up to date, and compiles nothing.
  cmake --build "$dir" --target proto_sources >/dev/null
  "$LINTERS/python" "$ROOT/tools/tidy.py" \
    --root "$ROOT" --build "$dir" --clang-bin "$LINTERS" --cache "$CACHE/tidy" "$@"
}

# cmd_lint [--fix], or cmd_lint FILE... for clang-tidy alone on those sources.
cmd_lint() {
  [[ ${1:-} != -* || $* == --fix ]] || die "usage: ./dev lint [--fix | FILE...]"
  LINTERS=$(env_prefix lint)/bin
  if [[ $# -gt 0 && $1 != --fix ]]; then
    lint_tidy "$@"
    return
  fi
  cd "$ROOT" || exit
  [[ $# -eq 0 ]] || fix_sources
  lint_format
  lint_shell
  lint_python
  lint_web
  lint_client_tests
  lint_java
  lint_deployment
  lint_binding
  lint_tidy
}
