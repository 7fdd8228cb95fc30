# ./dev test.

# Most tests wait for timers, so there are more of them at a time than cores.
readonly test_workers=${TEST_JOBS:-$((3 * jobs))}

configure_sanitized() {
    configure_in build/sanitize --enable-sanitizers --enable-werror 'CXXFLAGS=-O1 -g1' &&
        configure_in build/tsan --enable-sanitizers=thread --enable-werror 'CXXFLAGS=-O1 -g1'
}

# in_shards STEP COMMAND...: one process for each core, each with its share of the tests. Some tests
# load eBPF programs.
in_shards() {
    mkdir -p "$reports/$1"
    seq 0 $((jobs - 1)) | xargs -P "$jobs" -I{} "${root[@]}" GTEST_TOTAL_SHARDS="$jobs" \
        GTEST_SHARD_INDEX={} "${@:2}" --gtest_brief=1 --gtest_output="xml:$reports/$1/{}.xml"
}

# The sanitizers make a schedule several times slower, so they see only the first few seeds.
sanitized_tests() {
    configure_sanitized && make_in build/sanitize unit &&
        in_shards asan PAWL_SCHEDULES=40 build/sanitize/bin/pawl-unit
}

# The suites whose names start with Threaded, again, under ThreadSanitizer.
threaded_tests() {
    configure_sanitized && make_in build/tsan threaded &&
        with_fixed_addresses build/tsan/bin/pawl-threaded --gtest_brief=1 \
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
    # The tests start the lab's commands very often, and those must write no bytecode as root.
    "$venv/bin/python" -m compileall -qq lab
    "${root[@]}" "$venv/bin/pytest" -p no:cacheprovider --junitxml="$reports/pytest.xml" "$@"
}

# What takes twice as long as all the rest: the unit tests again, and the slow analysers.
thorough_steps() {
    step asan sanitized_tests
    step tsan threaded_tests
    slow_lint
}

# other_steps IS_THOROUGH: all but pytest. Compiling needs none of the packages that come later.
other_steps() {
    step build build_for_tests
    await_step build || return 0
    step unit-build make_in build unit
    await_step onos || true
    if await_step unit-build; then step unit in_shards unit build/bin/pawl-unit; fi
    step junit java_tests
    quick_lint
    if $1; then thorough_steps; fi
}

command_test() {
    local is_thorough=false left_out=()
    if [[ ${1-} == --all ]]; then
        (($# == 1)) || die "--all takes no other argument"
        is_thorough=true
        shift
    elif (($# == 0)); then
        left_out=(asan tsan clang-tidy java-lint)
    fi
    need_root "the test suite"
    # All that the build needs, its manual pages too: it does not wait for the other packages.
    need_packages "${build_packages[@]}" "${deb_packages[@]}"
    forget_outcomes

    if (($#)); then
        meanwhile step build build_for_tests
    else
        meanwhile other_steps "$is_thorough"
    fi
    need_packages "${lab_packages[@]}" "${lint_packages[@]}" "${test_packages[@]}" \
        "${proxy_bench_packages[@]}" "${chain_bench_packages[@]}" "${socks_bench_packages[@]}" \
        "${onos_packages[@]}" "${browser_packages[@]}" "${runner_test_packages[@]}" \
        "${load_packages[@]}" "${deb_test_packages[@]}"
    need_python_tools
    step onos build_onos_if_possible

    if ! await_step build; then
        catch_up
        say "Nothing can be tested without the build"
    elif (($#)); then
        catch_up
        step pytest integration_tests "$@"
    else
        step pytest integration_tests --numprocesses "$test_workers" --dist loadgroup \
            --no-loadscope-reorder --quiet
        catch_up
    fi
    # shellcheck disable=SC2046  # They are separate words.
    "$venv/bin/python" .ci/tally.py "$reports" $(<"$outcomes") "${left_out[@]/%/=skipped}"
}
