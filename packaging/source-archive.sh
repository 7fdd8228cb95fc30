#!/usr/bin/env bash
# Writes pawl-VERSION.tar.gz, which builds without git or autoconf, and prints its path.
# Usage: source-archive.sh DIRECTORY
set -euo pipefail
output=$(realpath "$1")
cd "$(dirname "$(readlink -f "$0")")/.."
name=pawl-$(sed -n 's/^AC_INIT(\[pawl\], \[\(.*\)\])$/\1/p' configure.ac)

# A checkout gives only what git tracks, since a stray file may be a key. An archive has its list.
list_sources() {
    if [[ -e .git ]]; then
        git -c core.quotePath=false ls-files | grep -vxFf <(git -c core.quotePath=false ls-files --deleted)
    elif [[ -f MANIFEST ]]; then
        cat MANIFEST
    else
        find . \( -path ./build -o -path './build-*' ! -path ./build-aux -o -name target -o \
            -name '*[._]cache*' -o -name __pycache__ -o -path ./configure \) -prune -o \
            ! -type d -printf '%P\n'
    fi
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/$name
mkdir "$tree"
list_sources >"$tree/MANIFEST"
tar --create --verbatim-files-from --files-from "$tree/MANIFEST" | tar --extract -C "$tree"
(cd "$tree" && autoconf && rm -rf autom4te.cache)
# With one date on all files, make does not think configure stale.
tar --create --gzip -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
    --mtime="@${SOURCE_DATE_EPOCH:-$(date +%s)}" --file "$work/archive" "$name"
mv "$work/archive" "$output/$name.tar.gz"
echo "$output/$name.tar.gz"
