#include "driver/stock/from_dump.hh"

#include <click/packet_anno.hh>
#include <click/router.hh>
#include <pcap/pcap.h>

#include <algorithm>
#include <utility>

#include "driver/runtime/run_failure.hh"
#include "driver/stock/support/link_type.hh"

namespace pawl::stock {

int FromDump::configure(Vector<String>& conf, ErrorHandler* errh) {
    bool start_active = true;
    bool stop = false;
    String end_call;
    if (Args(conf, this, errh)
            .read_mp("FILENAME", FilenameArg(), filename_)
            .read_p("TIMING", timing_)
            .read("FORCE_IP", force_ip_)
            .read("ACTIVE", start_active)
            .read("STOP", stop)
            .read("END_CALL", AnyArg(), end_call)
            .complete() < 0) {
        return -1;
    }
    return configure_source(start_active, stop, end_call, name() + ".stop", errh);
}

void FromDump::add_handlers() {
    add_source_handlers();
    expose("filename", filename_);
    on_read("encap", [this] { return LinkTypeArg::unparse(link_type_); });
    on_press("reset_counts", [this] { count().reset(); });
    on_press("stop", [this] {
        deactivate();
        router()->please_stop_driver();
    });
}

int FromDump::initialize(ErrorHandler* errh) {
    FILE* stream = filename_ == "-" ? stdin : std::fopen(filename_.c_str(), "re");
    if (!stream) return errh->error("%s: %s", filename_.c_str(), std::strerror(errno));
    char problem[PCAP_ERRBUF_SIZE] = {};
    file_ = pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, problem);
    if (!file_) {
        (void)std::fclose(stream);
        return errh->error("%s: %s", filename_.c_str(), problem);
    }
    link_type_ = pcap_datalink(file_);
    force_ip_ = force_ip_ || link_type_ == DLT_RAW;
    if (force_ip_ && !can_force_ip(link_type_)) {
        return errh->error("FORCE_IP cannot read link type %s",
                           LinkTypeArg::unparse(link_type_).c_str());
    }
    timer_.initialize(this);
    return Source::initialize(errh);
}

void FromDump::cleanup(CleanupStage /*stage*/) {
    if (next_) next_->kill();
    if (file_) pcap_close(file_);
}

Packet* FromDump::read_packet() {
    pcap_pkthdr* header = nullptr;
    const u_char* data = nullptr;
    const int status = ended_ ? PCAP_ERROR_BREAK : pcap_next_ex(file_, &header, &data);
    if (status == PCAP_ERROR) {
        driver::report_file_failure(this, filename_, pcap_geterr(file_));
    }
    ended_ = status != 1;
    Packet* packet = ended_ ? nullptr : Packet::make(data, std::min(header->caplen, header->len));
    if (!packet) return nullptr;
    // At nanosecond precision, libpcap keeps nanoseconds in tv_usec.
    packet->set_timestamp_anno(Timestamp(header->ts.tv_sec, header->ts.tv_usec));
    packet->set_mac_header(packet->data());
    SET_EXTRA_LENGTH_ANNO(packet, header->len - packet->length());
    return packet;
}

bool FromDump::wait_until_due(const Packet* packet) {
    const Timestamp now = Timestamp::now_steady();
    if (!clock_offset_) clock_offset_ = now - packet->timestamp_anno();
    const Timestamp due = packet->timestamp_anno() + *clock_offset_;
    if (due <= now) return false;
    sleep();
    timer_.schedule_at_steady(due);
    return true;
}

Packet* FromDump::pull(int /*port*/) {
    if (!active()) {
        sleep();
        return nullptr;
    }
    if (!next_) next_ = read_packet();
    if (!next_) {
        finish();
        return nullptr;
    }
    if (timing_ && wait_until_due(next_)) return nullptr;

    if (output_is_push(0)) task().fast_reschedule();
    Packet* packet = std::exchange(next_, nullptr);
    if (force_ip_ && !force_ip(packet, link_type_)) {
        checked_output_push(1, packet);
        return nullptr;
    }
    count().add();
    return packet;
}

bool FromDump::run_task(Task* /*task*/) {
    Packet* packet = pull(0);
    if (packet) output_push(0, packet);
    return packet != nullptr;
}

EXPORT_ELEMENT(FromDump)

}  // namespace pawl::stock
