#include "driver/stock/to_dump.hh"

#include <click/packet_anno.hh>
#include <pcap/pcap.h>

#include <algorithm>
#include <mutex>

#include "driver/runtime/run_failure.hh"
#include "driver/stock/support/link_type.hh"

namespace pawl::stock {
namespace {

constexpr int max_snap_length = 262144;  // libpcap reads no longer packet.

}  // namespace

int ToDump::configure(Vector<String>& conf, ErrorHandler* errh) {
    link_type_ = DLT_EN10MB;
    if (Args(conf, this, errh)
            .read_mp("FILENAME", FilenameArg(), filename_)
            .read_p("SNAPLEN", BoundedIntArg(0, max_snap_length), snap_length_)
            .read_p("ENCAP", LinkTypeArg(), link_type_)
            .read("EXTRA_LENGTH", extra_length_)
            .read("NANO", nano_)
            .read("UNBUFFERED", unbuffered_)
            .complete() < 0) {
        return -1;
    }
    if (snap_length_ == 0) snap_length_ = max_snap_length;
    for (const char* suffix : {".gz", ".bz2", ".Z"}) {
        if (filename_.str().ends_with(suffix)) return errh->error("cannot write %s files", suffix);
    }
    return 0;
}

void ToDump::add_handlers() {
    expose_count(count_);
    expose("filename", filename_);
    if (pulls()) add_task_handlers(&task_);
}

int ToDump::initialize(ErrorHandler* errh) {
    pcap_t* format = pcap_open_dead_with_tstamp_precision(
        link_type_, snap_length_, nano_ ? PCAP_TSTAMP_PRECISION_NANO : PCAP_TSTAMP_PRECISION_MICRO);
    if (!format) return errh->error("out of memory");
    file_ = pcap_dump_open(format, filename_.c_str());
    if (!file_) errh->error("%s", pcap_geterr(format));
    pcap_close(format);
    if (!file_) return -1;
    if (pcap_dump_flush(file_) != 0) {
        return errh->error("%s: %s", filename_.c_str(), std::strerror(errno));
    }
    if (pulls()) task_.start(this);
    return 0;
}

void ToDump::cleanup(CleanupStage /*stage*/) {
    if (file_ && check_file(true)) pcap_dump_close(file_);
}

// After a failed write, reports it and closes the file.
bool ToDump::check_file(bool flush) {
    if ((!flush || pcap_dump_flush(file_) == 0) && std::ferror(pcap_dump_file(file_)) == 0) {
        return true;
    }
    driver::report_file_failure(this, filename_, std::strerror(errno));
    pcap_dump_close(file_);
    file_ = nullptr;
    return false;
}

Routed ToDump::route(Packet* packet) {
    const Timestamp time = packet->timestamp_anno() ? packet->timestamp_anno() : Timestamp::now();
    const pcap_pkthdr header{
        .ts = {time.sec(), nano_ ? time.nsec() : time.usec()},
        .caplen = std::min<uint32_t>(packet->length(), snap_length_),
        .len = packet->length() + (extra_length_ ? EXTRA_LENGTH_ANNO(packet) : 0),
    };
    const std::lock_guard guard(lock_);
    if (file_) {
        pcap_dump(reinterpret_cast<u_char*>(file_), &header, packet->data());
        if (check_file(unbuffered_)) count_.add();
    }
    return {packet};
}

bool ToDump::run_task(Task* /*task*/) {
    PacketBatch* batch = task_.pull(1);
    if (batch) push_batch(0, batch);
    return batch != nullptr;
}

EXPORT_ELEMENT(ToDump)

}  // namespace pawl::stock
