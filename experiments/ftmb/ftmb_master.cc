#include <click/config.h>

#include <click/error.hh>
#include <deque>
#include <random>
#include <thread>

#include "elements/common/batch_element.hh"
#include "elements/common/element_clock.hh"
#include "elements/common/handler_counter.hh"
#include "elements/common/pawl_args.hh"
#include "elements/ftc/ftc_packet.hh"
#include "elements/ftc/region_survey.hh"
#include "experiments/ftmb/ftmb_link.hh"

namespace pawl::ftmb {

/*
=c

FTMBMaster(ETHER, LOGGER [, I<keywords> STALL, PERIOD])

=s experiments

runs a middlebox as FTMB's master does

=d

A baseline for measurements, which cannot recover anything: see docs/experiments-ftc.md.

Input and output 2 are the link to the FTMBLogger whose Ethernet address is LOGGER. The middlebox
stands between outputs and inputs 0 and 1, as it does in an FTCRegion. For each partition of the
state that a packet reads or writes, the logger is sent a PAL in a frame of its own.

With STALL, no packet is processed for that long in each PERIOD, as if for a snapshot. The
defaults are 0 and 50ms.

=h packets, read_pals, write_pals, drops read-only

=h stalls read-only

How often a thread has had to wait for a snapshot.

=a FTMBLogger, FTCRegion
*/
class Master final : public PawlElement, public StateHost {
  public:
    const char* class_name() const override { return "FTMBMaster"; }
    const char* port_count() const override { return "3/3"; }
    const char* flow_code() const override { return "x/y"; }
    // Before the middlebox, which must know where its state is.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT - 1; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void push_packets(int port, PacketList& packets) override;

    std::shared_ptr<state::Store> store() override { return store_; }
    bool do_upkeep(const Chore& chore) override;
    state::Transaction* open_transaction() override {
        Thread& thread = threads_[click_current_cpu_id()];
        return thread.has_packet ? &thread.transaction : nullptr;
    }

  private:
    static constexpr int link_port = 2;

    // One thread's part. As an Upkeep it logs the accesses of timers and handlers too.
    struct alignas(64) Thread final : state::CommitLog, state::Upkeep {
        Thread(Master& owner, unsigned number)
            : master(owner), transaction(number), index(number) {}

        state::Store& store() override { return *master.store_; }
        Time now() const override { return batch_time; }
        bool transact(const std::function<void(state::Transaction&)>& body) override {
            input = {};
            return run([&] { body(transaction); });
        }
        bool run(auto body) {
            return transaction.run(store(), batch_time, this, body) == state::Outcome::committed;
        }
        std::optional<uint64_t> append(Bytes, state::UndoLog&) override {
            write_pals();
            return 0;
        }
        void observe(uint64_t) override { write_pals(); }
        void write_pals();

        Master& master;
        state::Transaction transaction;
        uint8_t index;
        Time batch_time;
        bool has_packet = false;
        Header input;                       // Of that packet.
        std::array<PacketList, 2> results;  // By direction.
        uint32_t pals_written = 0;
        PacketList pals;
        size_t writes = 0;  // Among `pals`.
    };
    struct alignas(64) Variable {
        uint64_t accesses = 0;  // Guarded by its partition's lock.
    };

    Thread& start_batch();
    bool process(Thread& thread, Packet* frame, PacketList& processed);
    void finish_batch(Thread& thread, PacketList& processed);

    Link link_;
    Duration stall_{};
    Duration period_ = 50ms;
    Duration phase_{};
    std::shared_ptr<state::Store> store_;
    std::array<Variable, state::partition_count> variables_;
    std::deque<Thread> threads_;
    HandlerCounter packets_, read_pals_, write_pals_, drops_, stalls_;
};

int Master::configure(Vector<String>& conf, ErrorHandler* errh) {
    EtherAddress own;
    EtherAddress logger;
    if (Args(conf, this, errh)
            .read_mp("ETHER", own)
            .read_mp("LOGGER", logger)
            .read("STALL", DurationArg(), stall_)
            .read("PERIOD", DurationArg(), period_)
            .complete() < 0) {
        return -1;
    }
    if (stall_ >= period_) return errh->error("STALL must be shorter than PERIOD");
    if (click_max_cpu_ids() > Header::max_threads) return errh->error("too many threads");
    link_ = {own, logger};
    std::random_device entropy;
    phase_ = Duration(entropy() % period_.count());  // Masters do not agree on their snapshots.
    store_ = std::make_shared<state::Store>(entropy());
    for (unsigned index = 0; index < click_max_cpu_ids(); ++index) {
        threads_.emplace_back(*this, index);
    }
    return survey_region(*this, *this, {}, errh, link_port);
}

void Master::add_handlers() {
    packets_.expose(this, "packets");
    read_pals_.expose(this, "read_pals");
    write_pals_.expose(this, "write_pals");
    drops_.expose(this, "drops");
    stalls_.expose(this, "stalls");
}

void Master::push_packets(int port, PacketList& packets) {
    if (port != link_port) {
        if (open_transaction() == nullptr) return drops_.add(packets.size());
        return threads_[click_current_cpu_id()].results[port].append_all(packets);
    }
    Thread& thread = start_batch();
    PacketList processed;
    const size_t arrived = packets.size();
    size_t committed = 0;
    while (Packet* frame = packets.pop_front()) committed += process(thread, frame, processed);
    packets_.add(committed);
    drops_.add(arrived - committed);
    finish_batch(thread, processed);
}

bool Master::do_upkeep(const Chore& chore) {
    if (open_transaction() != nullptr) return false;
    Thread& thread = start_batch();
    chore(thread);
    PacketList none;
    finish_batch(thread, none);
    return true;
}

// The clock says when a snapshot is under way, so all threads stop together. They sleep, since a
// busy wait would take the processor from any other node on this machine.
Master::Thread& Master::start_batch() {
    Thread& thread = threads_[click_current_cpu_id()];
    thread.batch_time = steady_now();
    const Duration left = stall_ - (thread.batch_time.time_since_epoch() + phase_) % period_;
    if (left > Duration()) {
        stalls_.add(1);
        std::this_thread::sleep_for(left);
        thread.batch_time = steady_now();
    }
    return thread;
}

bool Master::process(Thread& thread, Packet* frame, PacketList& processed) {
    const std::optional<Header> header = link_.open(frame);
    if (!header || header->kind == Header::Kind::pal) {
        frame->kill();
        return false;
    }
    Link::unwrap(frame, *header);
    PacketOriginal original(frame, threads_.size() > 1);
    thread.input = *header;
    thread.has_packet = true;
    const bool committed = thread.run([&] {
        for (PacketList& results : thread.results) results.clear();
        PacketList packet;
        packet.append(original.take_for_attempt());
        emit(static_cast<int>(header->kind), packet);
    });
    thread.has_packet = false;

    for (const Header::Kind kind : {Header::Kind::forward, Header::Kind::reply}) {
        PacketList& results = thread.results[static_cast<size_t>(kind)];
        if (!committed) results.clear();
        const Header out{kind, thread.index, header->lane, 0, thread.pals_written};
        while (Packet* packet = results.pop_front()) link_.wrap(packet, out, processed);
    }
    return committed;
}

// One call to the device for all. The PALs go first, so the logger seldom has to hold a packet.
void Master::finish_batch(Thread& thread, PacketList& processed) {
    write_pals_.add(thread.writes);
    read_pals_.add(thread.pals.size() - std::min(thread.writes, thread.pals.size()));
    thread.writes = 0;
    PacketList frames;
    frames.append_all(thread.pals);
    frames.append_all(processed);
    emit(link_port, frames);
}

void Master::Thread::write_pals() {
    uint8_t step = 0;
    transaction.for_each_access([&](uint8_t variable, bool wrote) {
        const uint64_t sequence = ++master.variables_[variable].accesses;
        master.link_.add_pal({input.thread, input.number, step++, variable, wrote, sequence},
                             {Header::Kind::pal, index, input.lane, 0, ++pals_written}, pals);
        writes += wrote;
    });
}

}  // namespace pawl::ftmb

EXPORT_ELEMENT(pawl::ftmb::Master)
