# ./dev soak.

command_soak() {
    if [[ " $* " == *" simulator "* ]]; then
        need_packages "${build_packages[@]}" python3
        build
        make_in build schedules
        exec build/bin/pawl-lab soak "$@"
    fi
    need_root "the soak"
    need_packages "${build_packages[@]}" "${lab_packages[@]}" nftables
    build
    exec "${root[@]}" build/bin/pawl-lab soak "$@"
}
