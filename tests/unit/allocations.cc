#include "tests/unit/allocations.hh"

#include <cstdlib>
#include <new>

namespace {

thread_local uint64_t count = 0;

}  // namespace

uint64_t pawl::allocations() {
    return count;
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

// A sanitizer keeps its own operator new, and the checks that come with it.
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier)
extern "C" void __sanitizer_malloc_hook(const volatile void*, size_t) {
    ++count;
}

#else

// The forms for arrays and those that do not throw come here too.
void* operator new(size_t size, std::align_val_t alignment) {
    ++count;
    void* memory = nullptr;
    if (posix_memalign(&memory, static_cast<size_t>(alignment), size) != 0) throw std::bad_alloc();
    return memory;
}

void* operator new(size_t size) {
    return operator new (size, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}

void operator delete(void* memory) noexcept {
    std::free(memory);
}

void operator delete(void* memory, size_t) noexcept {
    std::free(memory);
}

#endif
