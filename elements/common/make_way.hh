// A program whose threads share middleboxes' state includes this once.
#pragma once

#include <thread>

#include "lib/base/spin_lock.hh"

namespace pawl {

inline const auto yielding = make_way = [] { std::this_thread::yield(); };

}  // namespace pawl
