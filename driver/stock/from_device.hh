#pragma once

#include <optional>

#include "driver/stock/support/stock_element.hh"
#include "elements/common/packet_socket.hh"

namespace pawl::stock {

/*
=c
FromDevice(DEVNAME [, PROMISC, SNAPLEN, KEYWORDS])
=s netdevices
reads frames from a network interface
=d
Reads up to BURST frames at a time (default 32), each cut to SNAPLEN bytes (default 2046), and with
HEADROOM spare bytes before it. The kernel gets them too. PROTOCOL selects one EtherType, OUTBOUND
adds the frames that the host sends, and PROMISC those for other hosts. TIMESTAMP (default true)
stamps them. FORCE_IP sets the IP header annotation, and sends other frames to output 1 or drops
them. SNIFFER may only be true, and METHOD only LINUX.

Like Click's, this element knows nothing of offloads or VLAN tags. PawlFromDevice does.
=h count read-only
=h reset_counts write-only
=h kernel_drops read-only
=h encap read-only
=a ToDevice, PawlFromDevice
*/
class FromDevice : public StockElement {
  public:
    const char* class_name() const override { return "FromDevice"; }
    const char* port_count() const override { return "0/1-2"; }
    const char* processing() const override { return PUSH; }
    int configure_phase() const override { return CONFIGURE_PHASE_PRIVILEGED; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    void selected(int fd, int mask) override;

    const String& device_name() const { return device_name_; }
    const PacketSocket* socket() const { return socket_ ? &*socket_ : nullptr; }

  private:
    Packet* make_packet(const PacketSocket::Incoming& slot, Timestamp now) const;

    String device_name_;
    PacketSocket::Options options_;
    std::optional<PacketSocket> socket_;
    std::vector<uint8_t> buffers_;
    std::vector<PacketSocket::Incoming> slots_;
    Tally count_;
    Tally kernel_drops_;
    unsigned snap_length_ = 2046;
    unsigned headroom_ = Packet::default_headroom + 2;  // Aligns the IP header.
    unsigned burst_ = 32;
    bool promiscuous_ = false;
    bool force_ip_ = false;
    bool timestamp_ = true;
};

// The keyword METHOD of FromDevice and ToDevice.
struct MethodArg {
    static bool parse(const String& text, String& result, const ArgContext& context);
};

}  // namespace pawl::stock
