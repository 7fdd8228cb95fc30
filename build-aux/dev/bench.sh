# ./dev bench.

benchmarks() { find experiments -maxdepth 1 -name '[a-z]*.py' -printf '%f\n' | sed 's/\.py$//' | sort; }

# What a benchmark says that it needs.
bench_packages() { PYTHONPATH=lab /usr/bin/python3 "experiments/$1.py" --packages; }

command_bench() {
    local name=${1-} packages as=("${root[@]}")
    if (($# == 0)); then
        for name in $(benchmarks); do
            say "Benchmark: $name"
            command_bench "$name"
        done
        return
    fi
    shift
    benchmarks | grep -qxF -- "$name" || die "no benchmark '$name'; try: $(benchmarks | xargs)"
    # One with a program of its own runs in the simulator, and needs neither the lab nor root.
    if [[ -f experiments/$name.cc ]]; then
        as=(env)
        need_packages "${build_packages[@]}" python3
    else
        need_root "this benchmark"
        need_packages "${build_packages[@]}" "${lab_packages[@]}"
    fi
    packages=$(bench_packages "$name")
    # shellcheck disable=SC2086  # They are separate words.
    need_packages $packages
    if [[ -f experiments/$name.cc ]]; then
        configure_in build
        make_in build bench
    else
        build
    fi
    if [[ " $packages " == *" maven "* ]]; then build_onos; fi
    if [[ $name == ftc ]]; then make_in build ftmb; fi
    "${as[@]}" PYTHONPATH="$PWD/lab" /usr/bin/python3 -u "experiments/$name.py" "$@"
}
