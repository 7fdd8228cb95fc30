# ./dev lint, and the steps that ./dev test shares with it.

declare -a outcomes=()

# step NAME COMMAND...: a failure is recorded, and the later steps still run.
step() {
    local status=0
    say "$1"
    "${@:2}" || status=$?
    outcomes+=("$1=$status")
    return $status
}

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

lint() {
    step clang-format check_format || true
    step clang-tidy check_tidy || true
    step ruff-check "$venv/bin/ruff" check --quiet || true
    step ruff-format "$venv/bin/ruff" format --check --quiet || true
    step mypy "$venv/bin/mypy" --cache-dir build/mypy || true
    step shellcheck check_shell || true
    step luacheck check_lua || true
    step java-lint check_java || true
}

command_lint() {
    local outcome status=0
    need_packages "${build_packages[@]}" "${lint_packages[@]}" "${java_packages[@]}"
    need_python_tools
    lint
    for outcome in "${outcomes[@]}"; do
        if [[ $outcome != *=0 ]]; then
            echo "The step '${outcome%=*}' failed."
            status=1
        fi
    done
    return $status
}
