# shellcheck shell=bash
# Shared by the tests, the linters and the benchmarks. Source it from the repository's root.

# shellcheck source=deploy/packages.sh
source deploy/packages.sh

venv=$PWD/build/venv

# Runs a command unless it has succeeded since the named files last changed.
# usage: when_changed STAMP FILE... -- COMMAND...
when_changed() {
  local stamp=$1 files=() sum
  shift
  while [[ $1 != -- ]]; do
    files+=("$1")
    shift
  done
  shift
  sum=$(cat "${files[@]}" | cksum)
  [[ -f $stamp && $(<"$stamp") == "$sum" ]] && return 0
  "$@"
  echo "$sum" >"$stamp"
}

make_venv() {
  echo "Installing the tests' Python packages in $venv" >&2
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile -r tests/requirements.txt \
    --editable clients/python
}

install_python_packages() {
  mkdir -p build
  when_changed "$venv/installed" tests/requirements.txt clients/python/pyproject.toml \
    proto/perfowl/v1/*.proto -- make_venv
}

install_node_packages() {
  when_changed clients/web/node_modules/.installed clients/web/package-lock.json -- \
    npm ci --prefix clients/web --ignore-scripts --no-audit --no-fund --loglevel=error
}

llvm_folder() {
  if command -v brew >/dev/null; then echo "$(brew --prefix llvm)/bin"; else echo /usr/lib/llvm-22/bin; fi
}

# The end-to-end tests mostly wait on a simulated phone's clock, so several share each core.
run_pytest() {
  "$venv/bin/pytest" -c tests/pytest.ini --quiet --numprocesses $((3 * cores)) --dist worksteal "$@"
}
