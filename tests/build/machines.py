"""Debian roots from debootstrap, and qemu guests that boot one with systemd."""

import shutil
from pathlib import Path

from pawl_lab import guest, paths
from pawl_lab.host import run

PATIENCE = 1800
# What a pair of balancers has before Pawl comes, and a server for FT-TCP.
FORMER_PACKAGES = ("haproxy", "keepalived", "nginx", "openssh-server", "procps")
# The root has none of the kernel's files, so the initramfs loads all that will be needed.
MODULES = ("virtio_blk", "tun", "sch_ingress", "cls_bpf")
BOOT = "mkdir /disk; mount -t ext4 /dev/vda /disk; exec switch_root /disk /sbin/init\n"
SHELL_UNIT = """[Unit]
After=multi-user.target
[Service]
Environment=DEBIAN_FRONTEND=noninteractive HOME=/root
WorkingDirectory=/root
ExecStart=/bin/sh /shell
"""
ENTER = """mount --bind "$0" "$0" && cd "$0" && mount -t proc proc proc && mount -t sysfs sys sys &&
    mount -t tmpfs run run && exec chroot . "$@"
"""


def in_root(root, *command, network=False):
    """Whatever the command starts or mounts ends with it."""
    apart = ["unshare", "--mount", "--pid", "--fork", *([] if network else ["--net"])]
    clean = ["env", "-u", "PAWL_BUILD", "-u", "PYTHONPATH", "DEBIAN_FRONTEND=noninteractive"]
    return run(*apart, "sh", "-c", ENTER, root, *clean, *command, timeout=PATIENCE)


def apt_get(root, *words):
    options = ("-y", "-o", "Dpkg::Options::=--force-unsafe-io")
    return in_root(root, "apt-get", *options, *words, network=True)


def put(root, name, text):
    path = root / name.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def kept(name, make):
    """A root in the build directory, which `make` fills the first time."""
    root, draft = paths.build() / "guests" / name, paths.build() / "guests" / f"{name}.new"
    if not root.exists():
        root.parent.mkdir(exist_ok=True)
        shutil.rmtree(draft, ignore_errors=True)
        make(draft)
        draft.rename(root)
    return root


def copy_bare_root(root, deb):
    """Debian's least, with systemd and up-to-date package lists. The .deb lies in /root."""
    options = ("--variant=minbase", "--include=systemd,systemd-sysv,udev", "bookworm")
    bare = kept("bare", lambda draft: run("debootstrap", *options, draft, timeout=PATIENCE))
    run("cp", "--archive", bare, root, timeout=PATIENCE)
    shutil.copy(deb, root / "root")
    shutil.copy("/etc/hosts", root / "etc")
    # No server may start on this machine's network.
    put(root, "/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n").chmod(0o755)
    apt_get(root, "update")


def balancer_root(deb):
    """It has what the .deb depends on, since guests cannot download, but not the .deb."""

    def make(root):
        copy_bare_root(root, deb)
        apt_get(root, "install", f"/root/{deb.name}")
        apt_get(root, "install", "--no-install-recommends", *FORMER_PACKAGES)
        in_root(root, "sh", "-c", "dpkg --purge pawl && userdel pawl && apt-get clean")
        in_root(root, "sh", "-c", "rm -r /usr/sbin/policy-rc.d /root/*.deb /var/lib/apt/lists/*")
        in_root(root, "ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", "/root/.ssh/id_ed25519")
        shutil.copy(root / "root/.ssh/id_ed25519.pub", root / "root/.ssh/authorized_keys")
        put(root, "/root/.ssh/config", "StrictHostKeyChecking accept-new\n")
        put(root, "/shell", guest.SHELL)
        put(root, "/etc/systemd/system/shell.service", SHELL_UNIT)
        in_root(root, "systemctl", "add-wants", "graphical.target", "shell.service")
        in_root(root, "systemctl", "enable", "systemd-networkd")
        in_root(root, "systemctl", "disable", "nginx")
        idlers = ("getty.target", "timers.target", "systemd-logind", "e2scrub_reap")
        in_root(root, "systemctl", "mask", *idlers)

    return kept("balancer", make)


class Machine(guest.Guest):
    """lbN, with the addresses that end in N, and a disk that outlasts a power-off."""

    def __init__(self, lab, number, root, files):
        name = f"lb{number}"
        own, disk = lab.directory / f"{name}-root", lab.directory / f"{name}.disk"
        run("cp", "--archive", root, own, timeout=PATIENCE)
        for index, network in enumerate((77, 78)):
            text = f"[Match]\nName=eth{index}\n[Network]\nAddress=10.{network}.0.{number}/24\n"
            put(own, f"/etc/systemd/network/eth{index}.network", text + "LinkLocalAddressing=no\n")
        put(own, "/etc/hostname", name)
        for path, content in files.items():
            if isinstance(content, Path):
                shutil.copy(content, own / path.lstrip("/"))
            else:
                put(own, path, content)
        run("mke2fs", "-q", "-t", "ext4", "-d", own, disk, "2G", timeout=PATIENCE)
        shutil.rmtree(own)
        super().__init__(
            lab,
            ["data", "sync"],
            name=name,
            modules=MODULES,
            megabytes=1536,
            kernel_words=["net.ifnames=0"],
            qemu_words=["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"],
            then=BOOT,
        )
        self.is_on = False

    def power_on(self):
        self.__enter__()
        self.is_on = True

    def power_off(self):
        """Kills qemu."""
        if self.is_on:
            self.is_on = False
            self.__exit__()

    def sh(self, script):
        output = self.run("sh", "-ec", script, timeout=PATIENCE)
        print(f"{self.name}# {script.strip()}\n{output}", flush=True)
        return output.strip()

    def unit(self, name, property):
        return self.sh(f"systemctl show --value --property {property} {name}")

    def capabilities(self, pid):
        """The numbers of those that are in effect."""
        mask = int(self.run("grep", "CapEff", f"/proc/{pid}/status").split()[1], 16)
        return {number for number in range(64) if mask >> number & 1}
