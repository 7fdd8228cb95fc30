# ./dev package.

readonly deb_packages=(dpkg-dev help2man python3)
# What the tests of the package need besides.
readonly deb_test_packages=("${deb_packages[@]}" debootstrap e2fsprogs git systemd)

# Any JDK from 11 on will do: only running ONOS needs that very version.
build_oar() {
    local remedy='./dev package --without-onos leaves it out'
    if ! command -v mvn >/dev/null || ! mvn --version &>/dev/null; then
        die "the ONOS application needs Maven and a JDK, 11 or later; $remedy"
    fi
    say "Building the ONOS application"
    maven --quiet -Dmaven.test.skip package ||
        die "Maven could not build the ONOS application; $remedy"
}

command_package() {
    local packages=("${build_packages[@]}" "${deb_packages[@]}") with_onos=true oar=
    case $* in
    '') packages+=("${java_packages[@]}") ;;
    --without-onos) with_onos=false ;;
    *) die "the only option of package is --without-onos" ;;
    esac
    if [[ -e .git ]]; then packages+=(git); fi
    need_packages "${packages[@]}"
    say "Writing the source archive"
    mkdir -p build
    packaging/source-archive.sh build
    build
    if $with_onos; then
        build_oar
        oar=$(PYTHONPATH=lab /usr/bin/python3 -c \
            'from pawl_lab.onos_build import application; print(application())')
    fi
    say "Writing the .deb"
    packaging/deb.sh build build "$oar"
}
