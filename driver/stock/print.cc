#include "driver/stock/print.hh"

#include <click/packet_anno.hh>
#include <fmt/core.h>

#include "driver/runtime/run_failure.hh"
#include "driver/stock/support/ip_summary.hh"
#include "lib/net/tcp_header.hh"
#include "lib/net/wire.hh"

namespace pawl::stock {
namespace {

Bytes payload_of(const Packet* packet, const IPHeader& ip) {
    const Bytes transport = transport_bytes(packet);
    if (ip.fragment_offset() != 0) return transport;
    if (ip.protocol() == IPPROTO_UDP) return skip(transport, UdpHeader::size);
    if (ip.protocol() != IPPROTO_TCP) return transport;
    if (transport.size() <= TcpHeader::data_offset_at) return {};
    return skip(transport, TcpHeader::claimed_size(transport));
}

}  // namespace

Packet* Printer::simple_action(Packet* packet) {
    if (active_) print(packet);
    return packet;
}

void Printer::push_batch(int port, PacketBatch* batch) {
    if (active_) {
        StockElement::push_batch(port, batch);
    } else {
        output_push_batch(0, batch);
    }
}

PacketBatch* Printer::pull_batch(int port, unsigned limit) {
    return active_ ? StockElement::pull_batch(port, limit) : input_pull_batch(0, limit);
}

std::string Printer::heading(const Packet* packet, bool timestamp) const {
    std::string text;
    if (label_) text += label_.str() + ": ";
    if (timestamp) text += packet->timestamp_anno().unparse().str() + ": ";
    return text;
}

int Print::configure(Vector<String>& conf, ErrorHandler* errh) {
    return read_common(Args(conf, this, errh))
        .read_p("MAXLENGTH", max_length_)
        .read("CONTENTS", ContentsArg(), contents_)
        .read("TIMESTAMP", timestamp_)
        .read("PRINTANNO", annotations_)
        .complete();
}

void Print::print(const Packet* packet) const {
    std::string line = fmt::format("{}{:4}", heading(packet, timestamp_), packet->length());
    if (annotations_) {
        line += " | ";
        for (int i = 0; i < Packet::anno_size; ++i)
            line += fmt::format("{:02x}", packet->anno_u8(i));
    }
    const Bytes shown = at_most(data_of(packet), max_length_);
    if (contents_ != Contents::none && !shown.empty()) {
        line += (contents_ == Contents::hex ? " | " : " |  ") + format_contents(shown, contents_);
    }
    click_chatter("%s", line.c_str());
}

int IPPrint::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (read_common(Args(conf, this, errh))
            .read("CONTENTS", ContentsArg(), contents_)
            .read("PAYLOAD", ContentsArg(), payload_)
            .read("MAXLENGTH", max_length_)
            .read("TIMESTAMP", timestamp_)
            .read("PAINT", paint_)
            .read("AGGREGATE", aggregate_)
            .read("ID", id_)
            .read("TTL", ttl_)
            .read("TOS", tos_)
            .read("LENGTH", length_)
            .read("SWAP", swap_)
            .read("OUTFILE", FilenameArg(), filename_)
            .complete() < 0) {
        return -1;
    }
    if (contents_ != Contents::none && payload_ != Contents::none) {
        return errh->error("give either CONTENTS or PAYLOAD, not both");
    }
    return 0;
}

int IPPrint::initialize(ErrorHandler* errh) {
    if (!filename_) return 0;
    file_ = std::fopen(filename_.c_str(), "we");
    return file_ ? 0 : errh->error("%s: %s", filename_.c_str(), std::strerror(errno));
}

void IPPrint::cleanup(CleanupStage /*stage*/) {
    if (!file_) return;
    const bool failed = std::ferror(file_) != 0;
    if (std::fclose(file_) != 0 || failed) {
        driver::report_file_failure(this, filename_, "write failed");
    }
}

void IPPrint::print(const Packet* packet) const {
    if (!packet->has_network_header()) return;
    std::string text = heading(packet, timestamp_) + annotations(packet);
    if (const IPHeader ip(network_bytes(packet)); ip.complete()) {
        text += header_fields(ip) + summarize_ip(packet, swap_) + dump(data_of(packet), contents_) +
                dump(payload_of(packet, ip), payload_);
    } else {
        text += "truncated-ip";
    }
    if (file_) {
        (void)std::fprintf(file_, "%s\n", text.c_str());  // cleanup() reports a failure.
    } else {
        click_chatter("%s", text.c_str());
    }
}

std::string IPPrint::annotations(const Packet* packet) const {
    if (aggregate_ && paint_)
        return fmt::format("#{}.{}: ", AGGREGATE_ANNO(packet), PAINT_ANNO(packet));
    if (aggregate_) return fmt::format("#{}: ", AGGREGATE_ANNO(packet));
    return paint_ ? fmt::format("paint {}: ", PAINT_ANNO(packet)) : "";
}

std::string IPPrint::header_fields(const IPHeader& ip) const {
    std::string text;
    if (id_) text += fmt::format("id {} ", ip.id());
    if (ttl_) text += fmt::format("ttl {} ", ip.ttl());
    if (tos_) text += fmt::format("tos {} ", ip.tos());
    if (length_) text += fmt::format("length {} ", ip.total_length());
    return text;
}

std::string IPPrint::dump(Bytes bytes, Contents contents) const {
    if (contents == Contents::none) return {};
    const int per_line = contents == Contents::hex ? 24 : 48;
    std::string text;
    for (Bytes rest = at_most(bytes, max_length_); !rest.empty(); rest = skip(rest, per_line)) {
        text += "\n  " + format_contents(at_most(rest, per_line), contents);
    }
    return text;
}

EXPORT_ELEMENT(Print)
EXPORT_ELEMENT(IPPrint)

}  // namespace pawl::stock
