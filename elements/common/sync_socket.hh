#pragma once

#include <functional>
#include <vector>

#include "elements/common/file_descriptor.hh"
#include "lib/net/address.hh"

namespace pawl {

// The UDP socket under the channel, with segmentation offload both ways. It never blocks, and
// drops what it cannot send: the channel repairs that.
class SyncSocket {
  public:
    // Throws std::runtime_error, with a message meant for the user.
    SyncSocket(const Endpoint& local, const Endpoint& peer);

    int fd() const { return fd_.get(); }
    // The largest datagram that the route to the peer carries whole.
    size_t datagram_size() const { return datagram_size_; }

    void send(Bytes datagrams, size_t datagram_size);
    // Reads one batch.
    void receive(const std::function<void(MutableBytes)>& deliver);

  private:
    int send_once(Bytes datagrams, uint16_t segment_size);

    FileDescriptor fd_;
    Endpoint peer_;
    size_t datagram_size_;
    std::vector<uint8_t> buffers_;
};

}  // namespace pawl
