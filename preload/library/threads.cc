#include "preload/library/threads.hh"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include <cstdlib>

#include "preload/library/clocks.hh"
#include "preload/library/hash.hh"
#include "preload/library/streams.hh"
#include "preload/library/waiting.hh"

namespace pawl::preload {

constinit thread_local Self self{};
constinit Shared* shared = nullptr;

namespace {

using State = Thread::State;

constinit uintptr_t allocator_start = 0;
constinit uintptr_t allocator_size = 0;
constinit uint64_t program_hash = 0;
constinit pthread_key_t exit_key = 0;

struct Launch {
    void* (*routine)(void*);
    void* argument;
    sigset_t mask;
};
constinit std::array<Launch, Shared::max_threads> launches{};

sigset_t block_signals() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

// Sums up the build ids of the program and its libraries, and finds an allocator among those.
int survey_object(dl_phdr_info* object, size_t, void*) {
    const auto allocate = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "malloc"));
    const bool is_library = object->dlpi_name[0] == '/';
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_LOAD && allocate - start < segment.p_memsz && is_library &&
            std::strstr(object->dlpi_name, "/libc.so") == nullptr) {
            allocator_start = start;
            allocator_size = segment.p_memsz;
        }
        // The kernel's own library has no path, and may differ.
        if (segment.p_type == PT_NOTE && (is_library || object->dlpi_name[0] == '\0') &&
            std::strcmp(object->dlpi_name, library_path) != 0) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            program_hash += hash_of(memory_at(reinterpret_cast<void*>(start), segment.p_memsz));
        }
    }
    return 0;
}

// A place that has been left comes round again late, when its last thread is surely dead.
long find_free_thread() {
    constexpr size_t least_round = 64;
    for (size_t tries = 0; tries < 2 * Shared::max_threads; ++tries) {
        uint32_t used = shared->thread_count();
        const bool grows = (used < least_round || tries >= used) && used < Shared::max_threads;
        if (grows && !shared->threads_used.compare_exchange_strong(used, used + 1)) continue;
        const size_t index = grows ? used : shared->next_thread++ % used;
        Thread& thread = shared->threads[index];
        State expected = thread.may_die() && thread.has_died() ? State::running : State::free;
        if (thread.state.compare_exchange_strong(expected, State::starting)) return index;
    }
    return -EAGAIN;
}

void leave_turn() {
    if (!self.takes_turns) return;
    self.takes_turns = false;
    if (shared->mode == Mode::replay) shared->wake_next();
    REAL(pthread_mutex_unlock)(&shared->turn);
}

void note_end() {
    self.is_inside = true;
    if (self.takes_turns) query(Call::exit, {}, [] { return 0; });
}

void end_thread(void* place) {
    if (self.thread == nullptr) return;
    // The destructors of the server's own keys come after this one in each round.
    if (++self.exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, place);
        return;
    }
    note_end();
    Thread* thread = std::exchange(self.thread, nullptr);
    REAL(pthread_mutex_unlock)(&thread->lifeline);
    thread->state = State::free;
    unpark(thread);
    leave_turn();
}

void* run_thread(void* place) {
    auto* thread = static_cast<Thread*>(place);
    const Launch launch = launches[thread - shared->threads.data()];
    begin_thread(*thread, &launch.mask);
    return launch.routine(launch.argument);
}

void prepare_fork() {
    const Inside inside(nullptr);
    self.child = self.thread != nullptr ? reserve_thread(0) : nullptr;
    self.mask_before_fork = block_signals();
}

void restore_mask() {
    pthread_sigmask(SIG_SETMASK, &self.mask_before_fork, nullptr);
}

void resume_as_child() {
    self.pending_signals = 0;
    self.thread = nullptr;
    self.takes_turns = false;
    restart_cpu_clocks();
    if (self.child == nullptr) return restore_mask();
    begin_thread(*self.child, &self.mask_before_fork);
}

// A parent learns the pid from posix_spawn() only after its child has started.
Thread* find_own_place() {
    for (bool may_come = true; may_come; REAL(usleep)(200)) {
        may_come = false;
        for (Thread& thread : shared->places()) {
            if (thread.state != State::starting) continue;
            const pid_t process = thread.process;
            if (process == getpid()) return &thread;
            may_come |= process == -getppid();
        }
    }
    return nullptr;
}

// The linker runs this before any other library's constructor.
[[gnu::constructor]] void attach() {
    const int fd = open(shared_path, O_RDWR | O_CLOEXEC);
    void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (memory == MAP_FAILED) return;
    shared = static_cast<Shared*>(memory);
    dl_iterate_phdr(survey_object, nullptr);

    Thread* place = find_own_place();
    if (place == nullptr) {
        if (shared->mode != Mode::watch) report_escape("the server has used popen() or clone()");
        return;
    }
    pthread_key_create(&exit_key, end_thread);
    // As the first to be registered, these run closest to the fork and to the exit.
    pthread_atfork(prepare_fork, restore_mask, resume_as_child);
    on_exit(
        [](int, void*) {
            // As in exit(). fflush() would wait for a stream that another thread is reading.
            fcloseall();
            end_process();
        },
        nullptr);
    begin_thread(*place);
    place->catches = ignored_signals();
    wrap_standard_input();
}

}  // namespace

bool is_in_allocator(const void* code) {
    return reinterpret_cast<uintptr_t>(code) - allocator_start < allocator_size;
}

Thread* reserve_thread(pid_t process) {
    const long index =
        self.takes_turns ? query(Call::spawn, {}, find_free_thread) : find_free_thread();
    if (index < 0 || index >= static_cast<long>(Shared::max_threads)) {
        report_escape("the server has too many threads");
        return nullptr;
    }
    if (index >= shared->threads_used) shared->threads_used = index + 1;
    Thread& thread = shared->threads[index];
    thread.state = State::starting;
    ++thread.starts;
    thread.process = process;
    thread.fatal_signals = 0;
    thread.is_excused = false;
    thread.catches = self.thread->catches.load();
    thread.handle = {};
    return &thread;
}

void begin_thread(Thread& thread, const sigset_t* mask) {
    self.is_inside = true;
    self.thread = &thread;
    make_robust(thread.lifeline, PTHREAD_PRIO_NONE);
    REAL(pthread_mutex_lock)(&thread.lifeline);
    thread.process = getpid();
    thread.state = State::running;
    pthread_setspecific(exit_key, &thread);

    self.takes_turns = shared->mode != Mode::watch;
    if (mask != nullptr) pthread_sigmask(SIG_SETMASK, mask, nullptr);
    if (self.takes_turns) {
        uint64_t hash = program_hash;
        take_turn();
        if (const auto replayed = Replayed::after_others(Call::start); replayed) {
            if (replayed.into(memory_of(&hash)) != getpid()) diverge("a process has another pid");
            if (hash != program_hash) diverge("the primary has another binary or library");
        } else {
            take_turn();
            record(Call::start, getpid(), memory_of(&hash));
        }
    }
    self.is_inside = false;
}

void suspend_thread() {
    note_end();
    for (Thread& thread : shared->places()) {
        if (thread.process == getpid() && &thread != self.thread) thread.is_excused = true;
    }
    ++self.thread->starts;
    self.thread->state = State::starting;
    REAL(pthread_mutex_unlock)(&self.thread->lifeline);
    leave_turn();
}

void note_reaped(pid_t process) {
    for (Thread& thread : shared->places()) {
        if (thread.process != process || thread.state != State::starting) continue;
        if (!thread.may_die()) report_escape("the server has run a program that cannot be wrapped");
        thread.state = State::free;
    }
}

void end_process() {
    if (self.thread == nullptr || self.thread->process != getpid()) return;
    note_end();
    for (Thread& thread : shared->places()) {
        if (thread.process == getpid()) thread.state = State::free;
    }
    self.thread = nullptr;
    if (std::exchange(self.takes_turns, false) && shared->mode == Mode::replay) shared->wake_next();
}

HOOK(int, pthread_create, pthread_t* handle, const pthread_attr_t* attributes,
     void* (*routine)(void*), void* argument) {
    if (self.thread == nullptr || is_in_allocator(__builtin_return_address(0))) {
        return REAL(pthread_create)(handle, attributes, routine, argument);
    }
    const Inside inside(nullptr);
    Thread* thread = reserve_thread(getpid());
    if (thread == nullptr) return EAGAIN;
    const sigset_t mask = block_signals();
    Launch& launch = launches[thread - shared->threads.data()];
    launch = {routine, argument, mask};
    if (sigset_t own; attributes != nullptr && pthread_attr_getsigmask_np(attributes, &own) == 0) {
        launch.mask = own;
    }
    const int error = REAL(pthread_create)(handle, attributes, run_thread, thread);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    if (error == 0) {
        thread->handle = *handle;
    } else {
        thread->state = State::free;
    }
    return error;
}

HOOK(int, pthread_join, pthread_t handle, void** result) {
    ENTER(pthread_join, handle, result);
    for (Thread& thread : shared->places()) {
        while (thread.state != State::free && thread.process == getpid() &&
               &thread != self.thread && thread.handle == handle) {
            park(&thread, forever);
        }
    }
    return REAL(pthread_join)(handle, result);
}

HOOK(int, pthread_cancel, pthread_t handle) {
    ENTER(pthread_cancel, handle);
    report_escape("the server has used pthread_cancel()");
    return REAL(pthread_cancel)(handle);
}

}  // namespace pawl::preload
