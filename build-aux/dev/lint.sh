# ./dev lint.

sources() {
    find . \( -path './build' -o \( -path './build-*' ! -path ./build-aux \) -o -path './.git' -o \
        -path './onos-app/*/target' \) -prune -o -type f \( "$@" \) -print0
}

check_format() { sources -name '*.cc' -o -name '*.hh' -o -name '*.[ch]' | xargs -0r clang-format --dry-run -Werror; }
check_tidy() { configure_in build && make_in build --keep-going tidy; }
check_java() { maven --activate-profiles lint test-compile; }
# ./dev and its parts share their variables, so they are checked as one script.
check_shell() {
    cat dev build-aux/dev/*.sh >build/dev-whole.sh &&
        sources -name '*.sh' ! -path './build-aux/dev/*' | xargs -0 shellcheck build/dev-whole.sh .ci/run
}
check_lua() { sources -name '*.lua' | xargs -0 luacheck --quiet --no-color; }

quick_lint() {
    step clang-format check_format
    step ruff-check "$venv/bin/ruff" check --quiet
    step ruff-format "$venv/bin/ruff" format --check --quiet
    step mypy "$venv/bin/mypy" --cache-dir build/mypy
    step shellcheck check_shell
    step luacheck check_lua
}

slow_lint() {
    step clang-tidy check_tidy
    step java-lint check_java
}

command_lint() {
    need_packages "${build_packages[@]}" "${lint_packages[@]}" "${java_packages[@]}"
    need_python_tools
    forget_outcomes
    quick_lint
    slow_lint
    ! sed -n "/=0$/!s/\(.*\)=.*/The step '\1' failed./p" "$outcomes" | grep .
}
