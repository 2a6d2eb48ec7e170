#!/bin/bash
# lint.sh COMPILER-FLAG...
# Runs every linter on the source and the tests. `make lint` supplies the flags.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { # pattern
    find analyze docs packaging proc sampler tests unwind writer \
        -name node_modules -prune -o -type f -name "$1" -print0
}

{ files '*.c'; files '*.h'; files '*.cpp'; } | xargs -0 clang-format --dry-run -Werror
# shellcheck disable=SC2016 # the inner shell expands them
files '*.c' | xargs -0 -n 8 -P "$(nproc)" sh -c \
    'clang-tidy --quiet "$@" -- $0 2>&1 | grep -v " generated\.$" && exit 1 || exit 0' "$*"
files '*.sh' | xargs -0 shellcheck .ci/run packaging/completion/runprof.bash
files '*.py' | xargs -0 /usr/bin/python3 -m flake8
files '*.py' | { grep -zv '^tests/' || true; } |
    xargs -0 -r /usr/bin/python3 -m mypy --strict --cache-dir=/dev/null
PATH=$PWD/tests/web/node_modules/.bin:$PATH
prettier --print-width 100 --check analyze/page/*.{js,css,html} tests/web/*.js
eslint --config tests/web/eslint.config.js analyze/page
stylelint --config tests/web/stylelint.json analyze/page/*.css
echo "lint: clean"
