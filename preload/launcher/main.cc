#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <iterator>
#include <sstream>

#include "elements/common/checked.hh"
#include "preload/launcher/init.hh"
#include "preload/launcher/network.hh"
#include "preload/shared.hh"

// Starts a server in namespaces of its own. Only FTTCP runs it, so that the slow parts of that keep
// no heartbeat waiting:
//
//     launcher MTU ADDRESSES WRAPS ASLR COUNT PREPARE... COMMAND...
//
// COUNT is the number of PREPARE's words. preload/messages.hh has the descriptors.

namespace pawl::preload {
namespace {

constexpr const char* path_variable =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

struct Arguments {
    int mtu = 0;
    Words addresses;
    bool wraps = false;
    bool aslr = false;
    Words prepare;
    Words command;
};

Arguments parse(const Words& words) {
    const auto prepare_start = words.begin() + 6;
    const auto prepare_end = prepare_start + std::stoi(words.at(5));
    std::istringstream addresses(words[2]);
    return {.mtu = std::stoi(words[1]),
            .addresses = Words(std::istream_iterator<std::string>(addresses), {}),
            .wraps = words[3] == "true",
            .aslr = words[4] == "true",
            .prepare = Words(prepare_start, prepare_end),
            .command = Words(prepare_end, words.end())};
}

void prepare(const Words& command) {
    if (command.empty()) return;
    const pid_t child = checked(fork(), "cannot run PREPARE");
    if (child == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execute(command, {path_variable});
    }
    setpgid(child, child);
    const FileDescriptor ending(syscall(SYS_pidfd_open, child, 0));
    std::array<pollfd, 2> watched = {{{node_fd, POLLIN, 0}, {ending.get(), POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), -1) < 0) continue;
    // Its children, too, would go on changing the files under the next server.
    const bool is_called_off = watched[0].revents != 0;
    if (is_called_off) kill(-child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    if (is_called_off) _exit(EXIT_SUCCESS);
    if (status == 0) return;
    throw std::runtime_error(
        WIFEXITED(status) ? "PREPARE has failed with status " + std::to_string(WEXITSTATUS(status))
                          : "PREPARE has been ended by signal " + std::to_string(WTERMSIG(status)));
}

FileDescriptor create(const char* path, mode_t mode) {
    FileDescriptor file(checked(open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0), path));
    fchmod(file.get(), mode);
    return file;
}

// Returns the shared memory.
FileDescriptor set_up_mounts() {
    checked(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "cannot detach the mounts");
    checked(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
            "cannot mount /proc");
    checked(mount("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777"),
            "cannot mount /dev/shm");
    checked(mkdir(own_directory, 0), own_directory);
    chmod(own_directory, ACCESSPERMS & ~(S_IWGRP | S_IWOTH));
    const FileDescriptor library = create(library_path, S_IRUSR | S_IRGRP | S_IROTH);
    for (off_t offset = 0;
         checked(sendfile(library.get(), library_fd, &offset, 1 << 20), library_path) > 0;)
        continue;
    // A worker may run another program after it has dropped its privileges.
    FileDescriptor memory = create(shared_path, DEFFILEMODE);
    checked(ftruncate(memory.get(), sizeof(Shared)), shared_path);
    return memory;
}

FileDescriptor make_doorbell() {
    FileDescriptor doorbell(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{AF_UNIX, {}};
    std::ranges::copy(doorbell_name, address.sun_path);
    checked(bind(doorbell.get(), reinterpret_cast<const sockaddr*>(&address),
                 sizeof address.sun_family + doorbell_name.size()),
            "cannot make the doorbell");
    return doorbell;
}

void launch(const Arguments& arguments) {
    // The last server may still be writing its files.
    pollfd predecessor{predecessor_fd, POLLIN, 0};
    while (poll(&predecessor, 1, -1) < 0) continue;
    prepare(arguments.prepare);

    checked(unshare(CLONE_NEWPID), "cannot make the server's namespaces (this needs root)");
    if (const pid_t init = checked(fork(), "cannot start the server"); init != 0) {
        int status = 0;
        while (waitpid(init, &status, 0) < 0) continue;
        return tell_node({Notice::Kind::ended, status});
    }
    std::array<char, 16> outer_pid{};
    checked(readlink("/proc/self", outer_pid.data(), outer_pid.size() - 1), "cannot read /proc");
    checked(unshare(CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWIPC),
            "cannot make the server's namespaces");
    {
        const FileDescriptor memory = set_up_mounts();
        const FileDescriptor tap = set_up_network(arguments.addresses, arguments.mtu);
        const FileDescriptor doorbell = make_doorbell();
        tell_node({Notice::Kind::ready, std::atoi(outer_pid.data())},
                  std::array{tap.get(), memory.get(), doorbell.get()});
    }
    Words environment = {path_variable};
    if (arguments.wraps) environment.push_back(std::string("LD_PRELOAD=") + library_path);
    run_init(arguments.command, environment, !arguments.aslr);
}

}  // namespace
}  // namespace pawl::preload

int main(int count, char** words) {
    using namespace pawl::preload;
    prctl(PR_SET_NAME, "pawl-launcher");
    close_range(predecessor_fd + 1, ~0U, 0);
    close_range(node_fd, predecessor_fd, CLOSE_RANGE_CLOEXEC);
    try {
        launch(parse({words, words + count}));
    } catch (const std::exception& failure) {
        tell_failure(failure.what());
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
