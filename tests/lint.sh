#!/usr/bin/env bash
# Installs what is missing, and runs every linter.
# usage: tests/lint.sh [--no-tidy]    clang-tidy takes nearly all of the time.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/environment.sh

install_packages BUILD TEST LINT
install_python_packages
install_node_packages
# clang-tidy needs the generated headers.
build all

PATH=$(llvm_folder):$PATH

# Tracked and new files, but not deleted or ignored ones.
sources() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || printf '%s\0' "$file"
  done
}

step() {
  echo "== $1"
  shift
  "$@"
}

step "include direction" "$venv/bin/python" tests/lint/includes.py
sources '*.cc' '*.h' | step clang-format xargs -0 clang-format --dry-run --Werror
sources '*.sh' '*.bash' .ci/run deploy/debian/{postinst,prerm} | step shellcheck xargs -0 shellcheck --external-sources
step "ruff check" "$venv/bin/ruff" check --quiet
step "ruff format" "$venv/bin/ruff" format --quiet --diff
(cd clients/python && step mypy "$venv/bin/mypy")
step "buf lint" clients/web/node_modules/.bin/buf lint proto
step ESLint npm run --prefix clients/web --silent lint
step tsc npm run --prefix clients/web --silent typecheck
[[ ${1:-} == --no-tidy ]] || step clang-tidy "$venv/bin/python" tests/lint/tidy.py
