# ./dev fuzz: builds the libFuzzer targets, and runs them. See docs/fuzzing.md.

readonly fuzz_packages=(libclang-rt-14-dev llvm-14)
readonly fuzzer=build/fuzz/bin/pawl-fuzz

build_fuzzer() {
    configure_in build/fuzz CXX=clang++-14 --without-dpdk \
        --enable-sanitizers=address,undefined,fuzzer-no-link \
        'CXXFLAGS=-O1 -gline-tables-only' CPPFLAGS=-D_GLIBCXX_ASSERTIONS
    make_in build/fuzz fuzz
}

# fuzz_harness NAME SECONDS: goes on from the corpus of earlier runs.
fuzz_harness() {
    local corpus=build/fuzz/corpus/$1 log=build/fuzz/logs/$1.log
    mkdir -p build/fuzz/logs build/fuzz/findings
    if UBSAN_OPTIONS=print_stacktrace=1 with_fixed_addresses "$fuzzer" --harness="$1" \
        --seeds="$corpus" --cpu="$2" -max_len=4096 -timeout=120 -print_final_stats=1 \
        -artifact_prefix="build/fuzz/findings/$1-" "$corpus" &>"$log"; then
        awk -v name="$1" '/ cov: / { sub(/.* cov: /, ""); edges = $1 }
            /^stat::number_of_executed_units/ { print name ": " $2 " runs, " edges " edges" }' "$log"
    else
        echo "$1: FAILED, as $log describes"
        grep -E '^(ERROR|SUMMARY)|Test unit written' "$log"
        return 1
    fi
}

command_fuzz() {
    local target='' seconds=300 harnesses harness parts status=0
    if [[ ${1-} == *[!0-9]* ]]; then target=$1 && shift; fi
    if (($#)); then seconds=$1; fi
    [[ $# -le 1 && $seconds =~ ^[1-9][0-9]*$ ]] || die "usage: ./dev fuzz [TARGET] [SECONDS]"
    need_packages "${build_packages[@]}" "${fuzz_packages[@]}"
    build_fuzzer
    harnesses=$("$fuzzer" --list | awk -F. -v name="$target" 'name == "" || name == $0 || name == $1')
    [[ -n $harnesses ]] ||
        die "no fuzz target '$target'; try: $("$fuzzer" --list | cut -d. -f1 | uniq | xargs)"
    for harness in $harnesses; do
        parts=$(grep -c "^${harness%.*}\." <<<"$harnesses")
        fuzz_harness "$harness" $(((seconds + parts - 1) / parts)) || status=1
    done
    return $status
}
