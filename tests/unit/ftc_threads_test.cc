// Nodes on real threads. tests/sim/chain has all that one thread can show, but for allocation.

#include <gtest/gtest.h>

#include <list>
#include <thread>

#include "elements/common/make_way.hh"
#include "lib/ftc/node.hh"
#include "tests/unit/allocations.hh"

namespace pawl::ftc {
namespace {

constexpr size_t packet_size = 64;
constexpr uint32_t accounts = 6;
constexpr uint32_t counts = accounts;  // The first key of those that count packets, one a thread.
const state::Table<uint32_t, int64_t> books("test.books", 64);

struct Frame {
    Bytes bytes() const { return {data.data(), size}; }

    std::array<uint8_t, 1700> data;
    size_t size;
};

// It drops when it is full.
class Queue {
  public:
    void push(Bytes bytes) {
        const std::lock_guard lock(mutex_);
        if (pushed_ - popped_ == frames_.size()) return;
        Frame& frame = frames_[pushed_++ % frames_.size()];
        frame.size = std::ranges::copy(bytes, frame.data.data()).out - frame.data.data();
    }
    bool pop(Frame& frame) {
        const std::lock_guard lock(mutex_);
        if (pushed_ == popped_) return false;
        frame = frames_[popped_++ % frames_.size()];
        return true;
    }

  private:
    std::mutex mutex_;
    std::vector<Frame> frames_{128};
    size_t pushed_ = 0;
    size_t popped_ = 0;
};

// What the machines share. Their clock moves as they work, so a slow test machine changes nothing.
struct Site {
    Time tick() { return Time(Duration(ticks += 5)); }

    std::atomic<int64_t> ticks = 0;
    std::array<Queue, 16> queues;  // By the last byte of an Ethernet address.
    unsigned lose_one_in = 0;
    bool dawdles = false;  // With a lock held, so that transactions collide even on one core.
    std::atomic<uint64_t> frames = 0;
    std::atomic<int64_t> admitted = 0;
    std::atomic<int64_t> admissions = 0;  // The limit of that.
    std::atomic<int64_t> released = 0;
};

// A node whose middlebox moves money between accounts and counts packets. It allocates nothing.
class Machine final : public Wire {
  public:
    Machine(Site& site, uint8_t number, Shape shape, unsigned threads)
        : node({.shape = shape,
                .chain = "test",
                .incarnation = number + 1U,
                .control = {IpAddress::v4(1), number},
                .mac = {2, 0, 0, 0, 0, number},
                .threads = threads}),
          site_(site) {}

    void work(unsigned thread) {
        const Time now = site_.tick();
        run_batch(thread, now);
        if (now >= node.next_deadline()) advance(node.poll(now, *this));
    }
    bool is_drained() {
        if (node.status({}).logs > 0) return false;
        const std::lock_guard lock(exit_mutex_);
        return exit_.size() == 0;
    }
    void send_frame(Bytes frame) override {
        if (site_.lose_one_in != 0 && scramble(++site_.frames) % site_.lose_one_in == 0) return;
        site_.queues[frame[5]].push(frame);
    }

    Node node;

  private:
    static uint32_t scramble(uint64_t number) { return number * 0x9e3779b97f4a7c15 >> 40; }

    void run_batch(unsigned thread, Time now) {
        const Node::Turn turn = node.take_turn(thread);
        Worker* worker = turn.worker();
        if (worker == nullptr) return;
        std::array<Ticket, 10> tickets;
        size_t count = 0;
        const auto visit = [&](Ticket ticket) {
            if (transact(*worker, ticket, now)) tickets[count++] = ticket;
        };
        Frame frame{};
        for (const Side side : {Side::inside, Side::outside}) {
            if (site_.admitted >= site_.admissions || !worker->admit(side, {}, now)) continue;
            const auto lane = static_cast<uint16_t>(scramble(++site_.admitted));
            visit({side == Side::inside ? Direction::forward : Direction::reply, lane});
        }
        for (int i = 0; i < 8 && site_.queues[node.config().mac[5]].pop(frame); ++i) {
            if (const auto rider = worker->receive(frame.bytes(), now, *this)) visit(rider->ticket);
        }
        const Progress progress = turn.settle();
        advance(progress);
        for (const Ticket& ticket : std::span(tickets).first(count)) {
            if (worker->pass(ticket, packet_size)) send_on(*worker, ticket, progress.run, frame);
        }
        turn.flush(now, *this);
    }

    // A third of the packets only read.
    bool transact(Worker& worker, Ticket& ticket, Time now) {
        return worker.transact(ticket.needs, now, [&](state::Transaction& transaction) {
            const auto add = [&](uint32_t key, int64_t amount) {
                transaction.put(books, key, transaction.get(books, key).value_or(0) + amount);
            };
            transaction.get(books, ticket.lane % accounts);
            if (is_reader(ticket)) return;
            add(ticket.lane / 7 % accounts, -ticket.lane);
            if (site_.dawdles && ticket.lane % 5 == 0) std::this_thread::yield();
            add(ticket.lane / 49 % accounts, ticket.lane);
            add(counts + transaction.thread(), 1);
        });
    }
    static bool is_reader(const Ticket& ticket) { return ticket.lane % 3 == 0; }

    void send_on(Worker& worker, Ticket ticket, uint64_t run, Frame& frame) {
        if (worker.exits(ticket)) {
            const std::lock_guard lock(exit_mutex_);
            if (exit_.offer(ticket, ticket.needs, run) == Buffer<Ticket>::Verdict::release) {
                release(ticket);
            }
            return;
        }
        frame.size = RingFrame::header_size + packet_size +
                     worker.outbox().trailer_size(ticket.direction, packet_size, 500);
        worker.outbox().seal(ticket, packet_size, {frame.data.data(), frame.size});
        send_frame(frame.bytes());
    }
    void advance(const Progress& progress) {
        const std::lock_guard lock(exit_mutex_);
        exit_.advance(
            progress, [&](const Ticket& ticket) { release(ticket); }, [](const Ticket&) {});
    }
    void release(const Ticket& ticket) { site_.released += !is_reader(ticket); }

    Site& site_;
    std::mutex exit_mutex_;
    Buffer<Ticket> exit_{4096};
};

class Rig {
  public:
    // Machines beyond the ring are spares.
    Rig(Shape shape, std::initializer_list<unsigned> threads) : shape_(shape) {
        for (const unsigned count : threads)
            machines.emplace_back(site, machines.size(), shape, count);
        for (unsigned i = 0; i < shape.nodes(); ++i) ring.push_back(&machines[i]);
        recover();
    }

    void start_threads() {
        for (Machine& machine : machines) {
            for (unsigned thread = 0; thread < machine.node.config().threads; ++thread) {
                repeat([&machine, thread] { machine.work(thread); });
            }
        }
    }
    void repeat(auto work) {
        threads_.emplace_back([work](const std::stop_token& stop) {
            for (; !stop.stop_requested(); std::this_thread::yield()) work();
        });
    }

    void recover() {
        Roster roster{.ring = {}, .donors = {}, .accepts_loss = ++epoch_ == 1};
        for (Machine* machine : ring) roster.ring.push_back(machine->node.fence(epoch_));
        {
            std::list<std::jthread> fetchers;
            for (Machine* machine : ring) {
                for (const Fetch& one : machine->node.configure(epoch_, roster)) {
                    fetchers.emplace_back([this, machine, one] { fetch(machine->node, one); });
                }
            }
        }
        expect_sound_books();
        for (Machine* machine : ring) machine->node.resume(epoch_, site.tick());
    }

    // Until that many more packets that write have left the chain.
    void carry(int64_t packets) {
        const int64_t goal = site.released + packets;
        wait_for([&] {
            site.admissions = site.admitted + 16;
            return site.released >= goal;
        });
    }
    void drain() {
        site.admissions = 0;
        wait_for([&] { return std::ranges::all_of(ring, &Machine::is_drained); });
    }

    uint64_t counter(std::string_view name) {
        uint64_t total = 0;
        for (Machine& machine : machines) {
            for (const Metric& one : machine.node.metrics())
                total += one.name == name ? one.value : 0;
        }
        return total;
    }

    Site site;
    std::deque<Machine> machines;
    std::vector<Machine*> ring;

  private:
    void wait_for(auto condition) {
        const Time limit = site.tick() + 10min;
        while (!condition()) {
            ASSERT_LT(site.tick(), limit);
            std::this_thread::yield();
            if (!threads_.empty()) continue;
            for (Machine* machine : ring) machine->work(0);
        }
    }

    void fetch(Node& node, const Fetch& what) {
        Node& source = machines[what.sources.at(0).port].node;
        Node::Download download = node.start_download();
        for (size_t partition = 0; !download.is_complete(); ++partition) {
            Writer out;
            while (!source.save_partition(epoch_, what.group, partition, out)) {
                std::this_thread::yield();
            }
            download.add(out.bytes());
        }
        node.install(epoch_, what.group, std::move(download));
    }

    void expect_sound_books() {
        const int64_t released = site.released;
        for (unsigned group = 0; group < shape_.middleboxes; ++group) {
            const auto head = ring[group]->node.store(group);
            int64_t balance = 0;
            int64_t counted = 0;
            head->scan(books, [&](uint32_t key, int64_t value) {
                (key < counts ? balance : counted) += value;
            });
            EXPECT_EQ(balance, 0);
            EXPECT_GE(counted, released);
            EXPECT_LE(counted, site.admitted);
            for (unsigned step = 1; step <= shape_.failures; ++step) {
                EXPECT_EQ(ring[shape_.after(group, step)]->node.store(group)->digest(),
                          head->digest());
            }
        }
    }

    Shape shape_;
    Epoch epoch_ = 0;
    std::list<std::jthread> threads_;
};

TEST(FtcSteadyState, AllocatesNothing) {
    Rig rig({3, 2}, {1, 1, 1});
    rig.carry(5000);
    const uint64_t before = allocations();
    rig.carry(5000);
    EXPECT_EQ(allocations() - before, 0U);
}

TEST(ThreadedChain, ReplicasAgreeWhateverTheirThreads) {
    for (const Shape shape : {Shape{1, 2}, Shape{3, 1}}) {
        Rig rig(shape, {3, 1, 4});
        rig.site.lose_one_in = 40;
        rig.site.dawdles = true;
        rig.start_threads();
        for (int round = 0; round < 100 && (round < 2 || rig.counter("wounds") == 0); ++round) {
            rig.carry(500);
        }
        rig.drain();
        rig.recover();  // Which looks at the books while they are still.
        for (const char* name : {"wounds", "logs_held", "logs_resent"}) {
            EXPECT_GT(rig.counter(name), 0U) << name;
        }
    }
}

TEST(ThreadedChain, RecoveryAndHandlersRaceWithTraffic) {
    Rig rig({3, 1}, {2, 3, 1, 2});
    rig.site.lose_one_in = 100;
    rig.start_threads();
    rig.repeat([&] {
        for (Machine& machine : rig.machines) {
            const Time now = rig.site.tick();
            const auto position = machine.node.status(now).position;
            if (const auto store = machine.node.store(position.value_or(0))) store->digest();
            machine.node.metrics();
            machine.node.do_upkeep(0, UINT8_MAX, now, machine, [](state::Upkeep& upkeep) {
                upkeep.transact([](state::Transaction& one) {
                    one.put(books, 0, one.get(books, 0).value_or(0) + 1);
                    one.put(books, 1, one.get(books, 1).value_or(0) - 1);
                });
            });
        }
    });
    // The node that leaves runs on as a zombie, and is the next round's spare.
    Machine* spare = &rig.machines.back();
    for (unsigned round = 0; round < 100 && (round < 9 || rig.counter("logs_discarded") == 0);
         ++round) {
        rig.carry(100);
        rig.site.admissions = rig.site.admitted + 200;
        std::swap(rig.ring[round % 3], spare);
        rig.recover();
    }
    rig.carry(100);
    EXPECT_GT(rig.counter("logs_discarded"), 0U);
}

}  // namespace
}  // namespace pawl::ftc
