#pragma once

namespace pawl::driver {

// Frees the calling thread's spare packets and buffers. A thread calls it before it ends.
void drain_packet_pool();

}  // namespace pawl::driver
