#include <click/config.h>

#include <fmt/core.h>

#include <click/error.hh>
#include <deque>
#include <mutex>

#include "elements/common/batch_element.hh"
#include "elements/common/handler_counter.hh"
#include "elements/common/pawl_args.hh"
#include "elements/common/plain_packets.hh"
#include "experiments/ftmb/ftmb_link.hh"

namespace pawl::ftmb {

/*
=c

FTMBLogger(ETHER, MASTER)

=s experiments

FTMB's input logger and output logger

=d

A baseline for measurements, which cannot recover anything: see docs/experiments-ftc.md.

Ports 0 and 1 carry forward packets and replies, as a middlebox's do. Input and output 2 are the
link to the FTMBMaster whose Ethernet address is MASTER. Each packet is copied into the input log
and sent to the master. When it comes back, it leaves as soon as its PALs have come too.

=h logged, released, held, pals, drops read-only

=h lost_pals read-only

PALs that a later one has overtaken. None is ever asked for again.

=h last_pals read-only

The last PAL of each of the master's threads, one a line: the packet's number, C<read> or
C<write>, the variable, and how many accesses that variable has had.

=a FTMBMaster
*/
class Logger final : public PawlElement {
  public:
    const char* class_name() const override { return "FTMBLogger"; }
    const char* port_count() const override { return "3/3"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void push_packets(int port, PacketList& packets) override {
        port == link_port ? log_output(packets) : log_input(port, packets);
    }

  private:
    static constexpr int link_port = 2;
    static constexpr size_t input_log_size = 4 << 20;
    static constexpr size_t max_held = 8192;     // For each of the master's threads.
    using Released = std::array<PacketList, 2>;  // By direction.

    // One thread's latest packets, each behind its length. No snapshot ever empties it.
    struct alignas(64) InputLog {
        void add(Bytes packet) {
            const size_t size = sizeof(uint32_t) + packet.size();
            if (end + size > bytes.size()) end = 0;
            store<uint32_t>(bytes, end, packet.size());
            copy_bytes(packet, &bytes[end + sizeof(uint32_t)]);
            end += size;
            ++packets;
        }

        std::vector<uint8_t> bytes = std::vector<uint8_t>(input_log_size);
        size_t end = 0;
        uint32_t packets = 0;
    };
    // What one of the master's threads has sent.
    struct alignas(64) Stream {
        struct Held {
            Header header;
            Packet* packet;
        };

        ~Stream() {
            for (const Held& one : held) one.packet->kill();
        }
        bool has_pal(uint32_t number) const { return static_cast<int32_t>(number - pals) <= 0; }

        SpinLock lock;
        uint32_t pals = 0;
        std::optional<Pal> last;
        std::deque<Held> held;
    };

    void log_input(int port, PacketList& packets);
    void log_output(PacketList& frames);
    void take_pal(const Header& header, const Pal& pal, Released& released);
    void take_packet(const Header& header, Packet* packet, Released& released);
    static String read_held(Element* element, void*);
    static String read_last_pals(Element* element, void*);

    Link link_;
    std::vector<InputLog> inputs_;
    std::array<Stream, Header::max_threads> streams_;
    HandlerCounter logged_, released_, pals_, lost_pals_, drops_;
};

int Logger::configure(Vector<String>& conf, ErrorHandler* errh) {
    EtherAddress own;
    EtherAddress master;
    if (Args(conf, this, errh).read_mp("ETHER", own).read_mp("MASTER", master).complete() < 0) {
        return -1;
    }
    if (click_max_cpu_ids() > Header::max_threads) return errh->error("too many threads");
    link_ = {own, master};
    inputs_.resize(click_max_cpu_ids());
    return 0;
}

void Logger::add_handlers() {
    logged_.expose(this, "logged");
    released_.expose(this, "released");
    pals_.expose(this, "pals");
    lost_pals_.expose(this, "lost_pals");
    drops_.expose(this, "drops");
    add_read_handler("held", read_held, 0);
    add_read_handler("last_pals", read_last_pals, 0);
}

void Logger::log_input(int port, PacketList& packets) {
    drops_.add(make_plain(packets));
    Header header{static_cast<Header::Kind>(port), static_cast<uint8_t>(click_current_cpu_id())};
    InputLog& log = inputs_[header.thread];
    PacketList frames;
    while (Packet* packet = packets.pop_front()) {
        mark_ip_header_of_frame(packet);
        log.add(bytes_of(packet).first(std::min<size_t>(packet->length(), UINT16_MAX)));
        const auto ip = IpView::parse(ip_bytes(packet));
        header.lane = ip ? ip->symmetric_hash() : 0;
        header.number = log.packets;
        link_.wrap(packet, header, frames);
    }
    logged_.add(frames.size());
    emit(link_port, frames);
}

void Logger::log_output(PacketList& frames) {
    Released released;
    size_t pals = 0;
    while (Packet* frame = frames.pop_front()) {
        const std::optional<Header> header = link_.open(frame);
        if (header && header->kind != Header::Kind::pal) {
            Link::unwrap(frame, *header);
            take_packet(*header, frame, released);
            continue;
        }
        if (header && frame->length() >= Header::size + Pal::size) {
            take_pal(*header, Pal::parse(bytes_of(frame).subspan(Header::size)), released);
            ++pals;
        } else {
            drops_.add(1);
        }
        frame->kill();
    }
    pals_.add(pals);
    released_.add(released[0].size() + released[1].size());
    emit(0, released[0]);
    emit(1, released[1]);
}

void Logger::take_pal(const Header& header, const Pal& pal, Released& released) {
    Stream& stream = streams_[header.thread];
    const std::lock_guard lock(stream.lock);
    if (stream.has_pal(header.number)) return;
    lost_pals_.add(header.number - stream.pals - 1);
    stream.pals = header.number;
    stream.last = pal;
    while (!stream.held.empty() && stream.has_pal(stream.held.front().header.number)) {
        const Stream::Held& first = stream.held.front();
        released[static_cast<size_t>(first.header.kind)].append(first.packet);
        stream.held.pop_front();
    }
}

void Logger::take_packet(const Header& header, Packet* packet, Released& released) {
    Stream& stream = streams_[header.thread];
    const std::lock_guard lock(stream.lock);
    if (stream.held.empty() && stream.has_pal(header.number)) {
        released[static_cast<size_t>(header.kind)].append(packet);
    } else if (stream.held.size() < max_held) {
        stream.held.push_back({header, packet});
    } else {
        packet->kill();
        drops_.add(1);
    }
}

String Logger::read_held(Element* element, void*) {
    uint64_t held = 0;
    for (Stream& stream : static_cast<Logger*>(element)->streams_) {
        const std::lock_guard lock(stream.lock);
        held += stream.held.size();
    }
    return String(held);
}

String Logger::read_last_pals(Element* element, void*) {
    std::string text;
    for (Stream& stream : static_cast<Logger*>(element)->streams_) {
        const std::lock_guard lock(stream.lock);
        if (const std::optional<Pal>& pal = stream.last) {
            text += fmt::format("{} {} {} {}\n", pal->input_number, pal->wrote ? "write" : "read",
                                pal->variable, pal->sequence);
        }
    }
    return click_string(text);
}

}  // namespace pawl::ftmb

EXPORT_ELEMENT(pawl::ftmb::Logger)
