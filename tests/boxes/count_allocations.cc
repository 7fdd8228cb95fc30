// For LD_PRELOAD. Counts a process's calls to the allocator in the file $ALLOCATIONS.PID.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <string>

namespace {

std::atomic<uint64_t> before_start = 0;
std::atomic<uint64_t>* count = &before_start;

__attribute__((constructor)) void open_count() {
    const std::string path = getenv("ALLOCATIONS") + ("." + std::to_string(getpid()));
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (ftruncate(file, sizeof *count) < 0) abort();
    void* shared = mmap(nullptr, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED) abort();
    count = static_cast<std::atomic<uint64_t>*>(shared);
}

void* counted(void* memory) {
    ++*count;
    return memory;
}

}  // namespace

extern "C" {

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t items, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) {
    return counted(__libc_malloc(size));
}
void* calloc(size_t items, size_t size) {
    return counted(__libc_calloc(items, size));
}
void* realloc(void* old, size_t size) {
    return counted(__libc_realloc(old, size));
}
void* aligned_alloc(size_t alignment, size_t size) {
    return counted(__libc_memalign(alignment, size));
}
int posix_memalign(void** memory, size_t alignment, size_t size) {
    *memory = aligned_alloc(alignment, size);
    return *memory != nullptr ? 0 : ENOMEM;
}
}
