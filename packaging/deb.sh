#!/usr/bin/env bash
# Writes pawl_VERSION_ARCHITECTURE.deb from a configured build, and prints its path.
# Usage: deb.sh BUILD DIRECTORY [OAR]
set -euo pipefail
umask 022
build=$(realpath "$1")
output=$(realpath "$2")
oar=${3:+$(realpath "$3")}
source=$(dirname "$(readlink -f "$0")")/..
debian=$source/packaging/debian

die() {
    printf 'deb.sh: %s\n' "$*" >&2
    exit 1
}

for tool in dpkg-gencontrol:dpkg-dev help2man:help2man; do
    command -v "${tool%:*}" >/dev/null || die "${tool%:*} is missing (Debian: ${tool#*:})"
done
if grep -q '^sanitize := -' "$build/Makefile"; then
    die "$build has sanitizers: configure it with --disable-sanitizers"
fi

# Debian's tools work on a directory debian/, below the current one.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
tree=debian/pawl
libdir=/usr/lib/$(dpkg-architecture --query DEB_HOST_MULTIARCH)
manual=$tree/usr/share/doc/pawl

install_files() {
    make --no-print-directory -C "$build" install DESTDIR="$work/$tree" prefix=/usr \
        libdir="$libdir" unitdir=/lib/systemd/system OAR="$oar" >&2
    strip --remove-section=.comment $tree/usr/bin/pawl
    strip --strip-debug --enable-deterministic-archives "$tree$libdir/libpawl.a"
    # The dependency is on Debian's Python, whatever comes first on PATH.
    sed -i '1s|^#!/usr/bin/env python3|#!/usr/bin/python3|' $tree/usr/bin/pawl?*
    install -d $tree/etc/pawl
    install -D -m 644 -t $manual/docs "$source"/docs/*.*
    install -D -m 644 -t $manual/docs/elements "$source"/docs/elements/*.md
    install -m 644 -t $manual "$source/README.md"
    install -m 644 "$source/LICENSE" $manual/copyright
    ln -s ../../pawl/conf ../../pawl/examples $manual/
    gzip -9n $tree/usr/share/man/man1/*
    install -D -m 644 "$debian/lintian-overrides" $tree/usr/share/lintian/overrides/pawl
    install -D -m 755 -t $tree/DEBIAN "$debian"/{postinst,prerm,postrm}
}

write_changelog() {
    local version maintainer
    version=$($tree/usr/bin/pawl --version)
    maintainer=$(sed -n 's/^Maintainer: //p' "$debian/control")
    printf 'pawl (%s) unstable; urgency=medium\n\n  * Built from the sources.\n\n -- %s  %s\n' \
        "${version##* }" "$maintainer" \
        "$(date --rfc-email --date="@${SOURCE_DATE_EPOCH:-$(date +%s)}")" >debian/changelog
    gzip -9n <debian/changelog >$manual/changelog.gz
}

# DPDK loads its drivers at run time, so dpkg-shlibdeps cannot see them.
dpdk_drivers() {
    local abi
    abi=$(sed -n 's/.*librte-eal\([0-9]*\).*/\1/p' debian/substvars)
    [[ -z $abi ]] || printf "librte-%s$abi, " mempool-ring net-{af-packet,af-xdp,memif,tap}
}

write_control() {
    cp "$debian/control" debian/
    dpkg-shlibdeps $tree/usr/bin/pawl
    dpkg-gencontrol -P$tree -Vdpdk:Drivers="$(dpdk_drivers)"
    (cd $tree && find . -path ./DEBIAN -prune -o -type f -printf '%P\0' | sort -z |
        xargs -0 md5sum >DEBIAN/md5sums)
}

install_files
write_changelog
write_control
dpkg-deb --root-owner-group --build $tree "$work" >/dev/null
mv pawl_*.deb "$output/"
echo "$output/$(cut -d ' ' -f 1 debian/files)"
