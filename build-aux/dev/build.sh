# ./dev build and ./dev demo.

# configure_in DIRECTORY [OPTION...]: a build that is already configured keeps its other options.
configure_in() {
    local directory=$1 source=$PWD option kept=() current=true
    shift
    if [[ ! configure -nt configure.ac ]]; then autoconf --force || return; fi
    if [[ -x $directory/config.status ]]; then
        mapfile -t kept < <("$directory/config.status" --config | xargs -r printf '%s\n')
    fi
    [[ $directory/Makefile -nt configure ]] || current=false
    for option in "$@"; do
        printf '%s\n' "${kept[@]}" | grep -qxF -- "$option" || current=false
    done
    $current && return
    say "Configuring $directory/"
    mkdir -p "$directory"
    (cd "$directory" && "$source/configure" --quiet "${kept[@]}" "$@")
}

make_in() { make --no-print-directory -j"$jobs" -C "$@"; }

build() { configure_in build "$@" && make_in build; }

# The run times of TSan, and of clang 14's sanitizers, cannot cope with the address randomisation of
# recent kernels, so that is switched off where it may be.
with_fixed_addresses() {
    if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
}

# Its status is $unavailable if the machine has no JDK 11 and cannot get one.
readonly unavailable=69
build_onos() { PYTHONPATH=lab /usr/bin/python3 -m pawl_lab.onos_build; }

# Everything but the runtime, which has no code of its own.
maven() {
    MAVEN_OPTS=${MAVEN_OPTS:--XX:TieredStopAtLevel=1 -XX:+UseSerialGC} \
        mvn --batch-mode -Dorg.slf4j.simpleLogger.defaultLogLevel=warn --fail-at-end \
        --file onos-app/pom.xml --projects '!runtime' "$@"
}

command_build() {
    need_packages "${build_packages[@]}"
    build "$@"
}

command_demo() {
    local packages=("${build_packages[@]}" "${lab_packages[@]}")
    if [[ ${1-} == chain ]]; then packages+=("${onos_packages[@]}"); fi
    need_root "the demo"
    need_packages "${packages[@]}"
    build
    if [[ ${1-} == chain ]]; then build_onos; fi
    exec "${root[@]}" build/bin/pawl-lab demo "$@"
}
