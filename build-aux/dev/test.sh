# ./dev test.

configure_sanitized() {
    configure_in build/sanitize --enable-sanitizers --enable-werror 'CXXFLAGS=-O1 -g1' &&
        configure_in build/tsan --enable-sanitizers=thread --enable-werror 'CXXFLAGS=-O1 -g1'
}

# pytest mostly waits, so the later steps are compiled meanwhile, on cycles that it does not want.
# They say for themselves what fails. Linux may share the cores by session first, hence a new one.
compile_in_spare_time() {
    configure_sanitized || return 0
    # shellcheck disable=SC2016  # The inner shell expands it.
    setsid nice -n 19 bash -c 'echo 19 >/proc/self/autogroup
        make -k -j"$1" -C build/sanitize unit
        make -k -j"$1" -C build/tsan threaded
        make -k -j"$1" -C build schedules tidy' - "$jobs" &>/dev/null &
    # shellcheck disable=SC2064  # It is this job that must end.
    trap "kill -- -$! 2>/dev/null || true" EXIT
}

# in_shards STEP COMMAND...: one process for each core, each with its share of the tests. Some tests
# load eBPF programs.
in_shards() {
    mkdir -p "$reports/$1"
    seq 0 $((jobs - 1)) | xargs -P "$jobs" -I{} "${root[@]}" GTEST_TOTAL_SHARDS="$jobs" \
        GTEST_SHARD_INDEX={} "${@:2}" --gtest_brief=1 --gtest_output="xml:$reports/$1/{}.xml"
}

# The sanitizers make a schedule several times slower, so they see only the first few seeds.
unit_tests() {
    configure_sanitized && make_in build/sanitize unit &&
        in_shards unit PAWL_SCHEDULES=40 build/sanitize/bin/pawl-unit
}

schedule_tests() { make_in build schedules && in_shards schedules build/bin/pawl-schedules; }

# The suites whose names start with Threaded, again, under ThreadSanitizer. Its run time cannot cope
# with the address randomisation of recent kernels, so that is switched off where it may be.
threaded_tests() {
    local fixed_addresses=(setarch -R)
    "${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
    configure_sanitized && make_in build/tsan threaded &&
        "${fixed_addresses[@]}" build/tsan/bin/pawl-threaded --gtest_brief=1 \
            --gtest_filter='Threaded*:*/Threaded*' --gtest_output="xml:$reports/tsan.xml"
}

java_tests() {
    local status=0
    rm -rf onos-app/*/target/surefire-reports
    maven test || status=$?
    mkdir -p "$reports/junit"
    find onos-app -path '*/target/surefire-reports/TEST-*.xml' -exec cp -t "$reports/junit" {} +
    return $status
}

# Without a JDK 11, the tests that need ONOS skip themselves and give the remedy.
build_onos_if_possible() { build_onos || (($? == unavailable)); }

build_for_tests() { build --enable-werror && make_in build next ftmb man; }

integration_tests() {
    "${root[@]}" "$venv/bin/pytest" -p no:cacheprovider --junitxml="$reports/pytest.xml" "$@"
}

command_test() {
    local packages=("${build_packages[@]}" "${lab_packages[@]}" "${test_packages[@]}"
        "${proxy_bench_packages[@]}" "${chain_bench_packages[@]}" "${onos_packages[@]}"
        "${browser_packages[@]}" "${socks_bench_packages[@]}" "${runner_test_packages[@]}"
        "${load_packages[@]}" "${deb_test_packages[@]}")
    (($#)) || packages+=("${lint_packages[@]}")
    need_root "the test suite"
    need_packages "${packages[@]}"
    need_python_tools
    rm -rf "$reports"
    mkdir -p "$reports"
    step onos build_onos_if_possible || true
    if step build build_for_tests; then
        (($#)) || compile_in_spare_time
        step pytest integration_tests "$@" || true
    fi
    if (($# == 0)); then
        wait
        trap - EXIT
        step unit unit_tests || true
        step schedules schedule_tests || true
        step tsan threaded_tests || true
        step junit java_tests || true
        lint
    fi
    "$venv/bin/python" .ci/tally.py "$reports" "${outcomes[@]}"
}
