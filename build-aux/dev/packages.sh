# What each command needs from Debian and PyPI, and installing it.

readonly build_packages=(autoconf clang g++ make pkgconf libbpf-dev libdpdk-dev libfmt-dev
    libgtest-dev libpcap-dev libsodium-dev libxxhash-dev libzstd-dev)
readonly lab_packages=(curl iproute2 nginx openssl python3)
readonly lint_packages=(clang-format clang-tidy lua-check python3-venv shellcheck)
readonly test_packages=(apache2 ethtool iputils-ping lighttpd memcached net-tools nftables
    postgresql procps prometheus python3-venv redis-server samba smbclient socat tcpdump wget wrk
    conntrackd keepalived)
readonly load_packages=(busybox-static cpio lua5.1 qemu-system-x86)
readonly proxy_bench_packages=(haproxy iperf3 wrk)
readonly socks_bench_packages=(dante-server microsocks proxychains4)
readonly chain_bench_packages=(valgrind)
readonly runner_test_packages=(openssh-client openssh-server python3-matplotlib)
readonly java_packages=(default-jdk-headless maven)
readonly onos_packages=("${java_packages[@]}" ethtool openvswitch-switch)
readonly browser_packages=(chromium chromium-driver)
readonly lab_services=(apache2 apache-htcacheclean conntrackd danted haproxy iperf3 keepalived
    lighttpd memcached nginx nmbd openvswitch-switch postgresql prometheus redis-server samba-ad-dc
    smbd ssh)

services() { find /etc/init.d -type f -printf '%f\n' 2>/dev/null | sort || true; }

# Debian starts a server when it is installed, and at every boot. The lab runs its own copies.
install_without_services() (
    local policy=/usr/sbin/policy-rc.d before
    before=$(services)
    # shellcheck disable=SC2317  # The trap calls it.
    tidy_up() {
        local service
        if grep -qs 'Written by ./dev' "$policy"; then "${root[@]}" rm "$policy"; fi
        for service in $(comm -13 <(echo "$before") <(services)); do
            [[ " ${lab_services[*]} " == *" $service "* ]] || continue
            compgen -G "/etc/rc2.d/S??$service" >/dev/null || continue
            say "Switching off the system's $service service, which Pawl does not use"
            "${root[@]}" update-rc.d "$service" disable
            "${root[@]}" service "$service" stop >/dev/null || true
        done
    }
    trap tidy_up EXIT
    if [[ ! -e "$policy" ]]; then
        printf '#!/bin/sh\n# Written by ./dev for one installation.\nexit 101\n' |
            "${root[@]}" install -m 755 /dev/stdin "$policy"
    fi
    "${root[@]}" apt-get -qq update
    "${root[@]}" DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "$@" </dev/null >/dev/null
)

need_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian. Assuming that you have the equivalents of: $*"
        return
    fi
    for package in $(printf '%s\n' "$@" | sort -u); do
        [[ $(dpkg-query -Wf '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    need_root "installing ${missing[*]}"
    say "Installing with apt: ${missing[*]}"
    install_without_services "${missing[@]}"
}

need_python_tools() {
    cmp -s .ci/requirements.txt "$venv/requirements.txt" && return
    say "Installing into build/venv: $(xargs <.ci/requirements.txt)"
    # The system's Python, whatever comes first on PATH: python3-venv belongs to that one.
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r .ci/requirements.txt
    cp .ci/requirements.txt "$venv/"
}
