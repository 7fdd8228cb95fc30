#pragma once

#include <sched.h>

#include <memory>
#include <string>
#include <vector>

#include "elements/common/packet_list.hh"
#include "lib/net/address.hh"
#include "lib/net/device_name.hh"

// All that the elements know of DPDK. elements/dpdk/ implements it.

namespace pawl {

// One port, shared by the elements that name it, and closed when the last lets go. Setting it up
// throws std::runtime_error, with a message meant for the user. Moving frames never throws.
class DpdkPort {
  public:
    static constexpr unsigned max_burst = 256;

    // What the elements have asked for by the time that the port starts.
    struct Wishes {
        unsigned receive_queues = 0;
        unsigned send_queues = 0;
        std::optional<unsigned> receive_descriptors, send_descriptors, mtu;
        std::optional<MacAddress> address;
        bool offloads = false;  // Whether they read and write the offload annotation.
    };
    struct Facts {
        MacAddress address{};
        uint32_t mtu = 0;
        bool is_virtual = false;
    };
    // Receiving fills in only `copied` and `dropped`.
    struct Moved {
        size_t frames = 0;
        size_t bytes = 0;
        size_t segmented = 0;    // Those frames that stand for several packets.
        size_t left_to_cut = 0;  // Those of them that were handed to the device whole.
        size_t copied = 0;
        size_t dropped = 0;
        int error = 0;  // Why the last was dropped, as an errno.
    };
    struct Statistics {
        uint64_t received = 0, received_bytes = 0, missed = 0, receive_errors = 0;
        uint64_t sent = 0, sent_bytes = 0, send_errors = 0;
    };

    // Touches nothing, so that a pipeline can be checked anywhere.
    static std::shared_ptr<DpdkPort> named(const DeviceName& name);
    // Those that elements hold now.
    static std::vector<std::shared_ptr<DpdkPort>> all();
    // For the ports that have no option `buffers`.
    static inline std::optional<unsigned> default_buffers;

    explicit DpdkPort(const DeviceName& name) : name_(name) {}
    DpdkPort(const DpdkPort&) = delete;
    DpdkPort& operator=(const DpdkPort&) = delete;
    virtual ~DpdkPort() = default;

    const DeviceName& name() const { return name_; }
    Wishes& wishes() { return wishes_; }
    const Wishes& wishes() const { return wishes_; }
    // A receive queue has one reader in a pipeline. Without an index this takes the first free one.
    unsigned claim_receive_queue(const void* pipeline, std::optional<unsigned> index);
    void release_receive_queues(const void* pipeline);

    // Finds the port and leaves it as it is, since the host's own elements may be driving it.
    virtual Facts facts() = 0;
    // Only the first call has an effect.
    virtual void start() = 0;
    virtual unsigned receive_queues() const = 0;
    virtual unsigned send_queues() const = 0;
    virtual void receive_promiscuously() = 0;
    virtual void receive_address(const MacAddress& unicast_or_multicast) = 0;

    // The work that the device does for frames that it sends, as words.
    virtual std::string offloads() const = 0;
    virtual bool has_carrier() const = 0;
    virtual Statistics statistics() const = 0;

    // One thread at a time for each queue. Offloads apart, it sets no annotation.
    virtual Moved receive(unsigned queue, unsigned burst, PacketList& packets) = 0;
    // For any thread. It empties the list, and drops what finds the queue full for `patience_us`.
    virtual Moved send(unsigned queue, PacketList& packets, unsigned patience_us = 0) = 0;

  private:
    DeviceName name_;
    Wishes wishes_;
    const void* claiming_pipeline_ = nullptr;
    std::vector<bool> is_claimed_;
};

// Starts DPDK with a user's own arguments, and returns the processors of each of its cores. If
// nobody does, the first port to be used starts it. Throws std::runtime_error.
std::vector<cpu_set_t> start_dpdk(const std::vector<std::string>& arguments);

// For DpdkPort::named().
std::shared_ptr<DpdkPort> make_dpdk_port(const DeviceName& name);

}  // namespace pawl
