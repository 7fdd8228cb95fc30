#pragma once

#include <click/config.h>

#include <rte_ethdev.h>

#include <deque>

#include "elements/common/dpdk_port.hh"
#include "elements/common/packet_socket.hh"
#include "elements/dpdk/sender.hh"
#include "lib/base/spin_lock.hh"

namespace pawl::dpdk {

class Port final : public DpdkPort {
  public:
    using DpdkPort::DpdkPort;
    ~Port() override;

    Facts facts() override;
    void start() override;
    unsigned receive_queues() const override { return receive_queues_; }
    unsigned send_queues() const override { return send_locks_.size(); }
    void receive_promiscuously() override;
    void receive_address(const MacAddress& address) override;

    std::string offloads() const override;
    bool has_carrier() const override;
    Statistics statistics() const override;

    Moved receive(unsigned queue, unsigned burst, PacketList& packets) override;
    Moved send(unsigned queue, PacketList& packets, unsigned patience_us) override;

  private:
    void find();
    unsigned wanted_queues() const;
    unsigned descriptors() const;
    unsigned buffers_in_rings(unsigned receiving, unsigned sending) const;
    unsigned choose_send_queues() const;
    void check_queues(unsigned wanted, unsigned most, const char* direction) const;
    rte_eth_conf configuration(uint32_t mtu);
    uint32_t buffer_room(uint32_t mtu) const;
    void make_pool(unsigned in_rings, uint32_t mtu);
    void set_up_queues(uint32_t mtu);
    void wait_for_server() const;
    void check(int result, const std::string& action) const;
    PacketSocket& memberships();

    std::optional<uint16_t> id_;
    rte_eth_dev_info info_{};
    bool is_virtual_ = false;
    bool is_configured_ = false;
    bool is_started_ = false;
    unsigned receive_queues_ = 0;
    std::deque<SpinLock> send_locks_;  // One for each queue.
    std::vector<uint8_t> rss_key_;
    bool reports_checksums_ = false;
    SendTarget target_;
    // Below this many free buffers, frames are copied, so that held packets never stop the port.
    unsigned reserve_ = 0;
    // On a Linux interface, what Linux undoes however the process ends.
    std::optional<PacketSocket> memberships_;
};

}  // namespace pawl::dpdk
