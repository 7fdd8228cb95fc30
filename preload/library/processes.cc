#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "preload/library/threads.hh"
#include "preload/library/waiting.hh"

// Making, replacing and reaping processes. The server has a pid namespace of its own, and makes
// them in turns, so they get the same pids on every machine.

namespace pawl::preload {
namespace {

using Words = char* const*;

size_t count_of(Words words) {
    size_t count = 0;
    while (words != nullptr && words[count] != nullptr) ++count;
    return count;
}

// Calls `run` with an environment that keeps the next program wrapped.
int with_library(Words environment, auto run) {
    constexpr std::string_view name = "LD_PRELOAD=";
    const size_t count = count_of(environment);
    auto** copy = static_cast<char**>(alloca((count + 2) * sizeof(char*)));
    const char* others = "";
    size_t kept = 0;
    for (char* variable : std::span(environment, count)) {
        if (!std::string_view(variable).starts_with(name)) {
            copy[kept++] = variable;
        } else if (std::strstr(variable, library_path) != nullptr) {
            return run(environment);
        } else {
            others = variable + name.size();
        }
    }
    const size_t size = name.size() + std::strlen(library_path) + std::strlen(others) + 2;
    copy[kept] = static_cast<char*>(alloca(size));
    snprintf(copy[kept], size, "LD_PRELOAD=%s %s", library_path, others);
    copy[kept + 1] = nullptr;
    return run(copy);
}

int replace_program(Words environment, auto execute) {
    if (self.thread == nullptr) return execute(environment);
    const uint64_t catches = self.thread->catches.exchange(ignored_signals());
    suspend_thread();
    with_library(environment, execute);
    const int error = errno;
    self.thread->catches = catches;
    begin_thread(*self.thread);
    for (Thread& thread : shared->places()) {
        if (thread.process == getpid()) thread.is_excused = false;
    }
    errno = error;
    return -1;
}

int spawn(pid_t* pid, Words environment, auto start) {
    if (self.thread == nullptr) return start(pid, environment);
    const Inside inside(nullptr);
    Thread* thread = reserve_thread(-getpid());
    if (thread == nullptr) return EAGAIN;
    thread->catches = ignored_signals();
    pid_t child = 0;
    const int error = with_library(environment, [&](Words own) { return start(&child, own); });
    thread->process = child;
    if (error != 0) thread->state = Thread::State::free;
    if (error == 0 && pid != nullptr) *pid = child;
    return error;
}

// For the execl() family. Calls `run` with the arguments as an array.
int with_arguments(const char* first, va_list& rest, auto run) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    while (va_arg(counting, char*) != nullptr) ++count;
    va_end(counting);
    auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
    arguments[0] = const_cast<char*>(first);
    for (size_t index = 1; index <= count; ++index) arguments[index] = va_arg(rest, char*);
    return run(arguments);
}

struct Ending {
    int status;
    rusage usage;
};

long reap_now(pid_t which, int options, Ending& ending) {
    if (const Replayed replayed(Call::reap); replayed) {
        const long child = replayed.into(memory_of(&ending));
        if (child > 0) REAL(wait4)(child, nullptr, options & ~WNOHANG, nullptr);
        return child;
    }
    const long child =
        outcome(REAL(wait4)(which, &ending.status, options | WNOHANG, &ending.usage));
    record(Call::reap, child, child > 0 ? memory_of(&ending) : Memory());
    return child;
}

// The same for waitid(), whose result is only in `info`.
long reap_now(idtype_t type, id_t which, int options, siginfo_t& info) {
    const long result = query(Call::reap, memory_of(&info), [&] {
        return outcome(REAL(waitid)(type, which, &info, options | WNOHANG));
    });
    if (siginfo_t own; shared->mode == Mode::replay && result == 0 && info.si_pid != 0) {
        REAL(waitid)(P_PID, info.si_pid, &own, options & ~WNOHANG);
    }
    return result < 0 ? result : info.si_pid;
}

// `attempt` returns a child's pid, or zero if none is ready.
long reap(idtype_t type, id_t which, int options, auto attempt) {
    while (true) {
        const long child = attempt();
        if (child != 0 || (options & WNOHANG) != 0) return child;
        // No call waits for a child with a limit that a signal could shorten, so this polls.
        const long result = await({Call::wait}, [&](const timespec* limit) -> long {
            timespec pause = timespec_of(millisecond / 8);
            for (siginfo_t info{}; limit->tv_sec != 0; info = {}) {
                const int flags = WNOWAIT | WNOHANG | options;
                if (REAL(waitid)(type, which, &info, flags) < 0 || info.si_pid != 0) break;
                REAL(nanosleep)(&pause, nullptr);
                pause.tv_nsec = std::min(2 * pause.tv_nsec, 20 * millisecond);
            }
            return 0;
        });
        if (result == -EINTR && !self.may_restart) return result;
    }
}

}  // namespace

HOOK(pid_t, fork) {
    const pid_t child = REAL(fork)();
    Thread* place = std::exchange(self.child, nullptr);
    if (place != nullptr && child > 0) place->process = child;
    if (place != nullptr && child < 0) place->state = Thread::State::free;
    return child;
}
ALIAS(fork, vfork);

RESERVED_HOOK(void, _, exit, int status) {
    end_process();
    REAL(_exit)(status);
}
ALIAS(_exit, _Exit);

HOOK(int, daemon, int keep_directory, int keep_streams) {
    const pid_t child = hook_fork();
    if (child > 0) hook_exit(0);
    if (child < 0 || setsid() < 0 || (keep_directory == 0 && chdir("/") < 0)) return -1;
    if (keep_streams != 0) return 0;
    const int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) dup2(null, fd);
    if (null > STDERR_FILENO) close(null);
    return 0;
}

HOOK(int, execve, const char* path, Words arguments, Words environment) {
    return replace_program(environment,
                           [&](Words own) { return REAL(execve)(path, arguments, own); });
}

HOOK(int, execvpe, const char* name, Words arguments, Words environment) {
    return replace_program(environment,
                           [&](Words own) { return REAL(execvpe)(name, arguments, own); });
}

HOOK(int, fexecve, int fd, Words arguments, Words environment) {
    return replace_program(environment,
                           [&](Words own) { return REAL(fexecve)(fd, arguments, own); });
}

HOOK(int, execv, const char* path, Words arguments) {
    return hook_execve(path, arguments, environ);
}

HOOK(int, execvp, const char* name, Words arguments) {
    return hook_execvpe(name, arguments, environ);
}

HOOK(int, execl, const char* path, const char* first, ...) {
    va_list rest;
    va_start(rest, first);
    with_arguments(first, rest, [&](Words all) { return hook_execv(path, all); });
    va_end(rest);
    return -1;
}

HOOK(int, execlp, const char* name, const char* first, ...) {
    va_list rest;
    va_start(rest, first);
    with_arguments(first, rest, [&](Words all) { return hook_execvp(name, all); });
    va_end(rest);
    return -1;
}

HOOK(int, execle, const char* path, const char* first, ...) {
    va_list rest;
    va_start(rest, first);
    with_arguments(first, rest,
                   [&](Words all) { return hook_execve(path, all, va_arg(rest, Words)); });
    va_end(rest);
    return -1;
}

HOOK(int, posix_spawn, pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
     const posix_spawnattr_t* attributes, Words arguments, Words environment) {
    return spawn(pid, environment, [&](pid_t* child, Words own) {
        return REAL(posix_spawn)(child, path, actions, attributes, arguments, own);
    });
}

HOOK(int, posix_spawnp, pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
     const posix_spawnattr_t* attributes, Words arguments, Words environment) {
    return spawn(pid, environment, [&](pid_t* child, Words own) {
        return REAL(posix_spawnp)(child, name, actions, attributes, arguments, own);
    });
}

HOOK(pid_t, wait4, pid_t which, int* status, int options, rusage* usage) {
    ENTER(wait4, which, status, options, usage);
    Ending ending{};
    const idtype_t type = which > 0 ? P_PID : which == -1 ? P_ALL : P_PGID;
    const long child = reap(type, std::abs(which), options | WEXITED,
                            [&] { return reap_now(which, options, ending); });
    if (child > 0 && (WIFEXITED(ending.status) || WIFSIGNALED(ending.status))) note_reaped(child);
    if (child > 0 && status != nullptr) *status = ending.status;
    if (child > 0 && usage != nullptr) *usage = ending.usage;
    return inside.finish(child);
}

HOOK(int, waitid, idtype_t type, id_t which, siginfo_t* info, int options) {
    ENTER(waitid, type, which, info, options);
    siginfo_t found{};
    const long child =
        reap(type, which, options, [&] { return reap_now(type, which, options, found); });
    const bool has_ended =
        found.si_code == CLD_EXITED || found.si_code == CLD_KILLED || found.si_code == CLD_DUMPED;
    if (child > 0 && has_ended) note_reaped(child);
    if (child >= 0 && info != nullptr) *info = found;
    return inside.finish(std::min(child, 0L));
}

HOOK(pid_t, wait3, int* status, int options, rusage* usage) {
    return hook_wait4(-1, status, options, usage);
}

HOOK(pid_t, waitpid, pid_t which, int* status, int options) {
    return hook_wait4(which, status, options, nullptr);
}

HOOK(pid_t, wait, int* status) {
    return hook_wait4(-1, status, 0, nullptr);
}

HOOK(int, system, const char* command) {
    if (command == nullptr) return 1;
    const std::array<const char*, 4> arguments = {"sh", "-c", command, nullptr};
    // The server's handler must not reap the shell.
    const sigset_t children = set_of(SIGCHLD);
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &children, &before);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    pid_t child = 0;
    int status = W_EXITCODE(127, 0);
    if (hook_posix_spawn(&child, "/bin/sh", nullptr, &attributes,
                         const_cast<Words>(arguments.data()), environ) == 0) {
        status = -1;
        while (hook_waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return status;
}

// Its child would say so too, but only if the server has left LD_PRELOAD in its environment.
HOOK(FILE*, popen, const char* command, const char* mode) {
    if (const Inside inside(nullptr); inside) report_escape("the server has used popen()");
    return REAL(popen)(command, mode);
}

}  // namespace pawl::preload
