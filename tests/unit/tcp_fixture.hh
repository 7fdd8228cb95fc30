#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "lib/tcp/stack.hh"

namespace pawl::tcp {

// A stack with virtual time and an application that adopts whatever it is offered.
// Each payload byte is a function of its sequence number, and is checked in both directions.
class Host final : SegmentSink {
  public:
    using Action = std::function<void()>;
    struct Sent {
        Flow flow;
        TcpHeader header;
        size_t size;
        uint16_t segment_size;
    };

    static inline const Endpoint service{IpAddress::v4(0x0a000001), 80};
    static inline const Endpoint peer{IpAddress::v4(0x0a000002), 5000};
    static inline const Secret secret{{1, 2, 3}};

    explicit Host(const Config& config);

    // One round, with `input` before the timers and `application` after the events.
    void round(const Action& input, const Action& application = {});
    void receive(const Flow& flow, const TcpHeader& header, size_t size);
    std::optional<Stack::Id> connect();
    void write(Stack::Id id, size_t size);
    size_t read(Stack::Id id, size_t most);
    void release(Stack::Id id);

    Stack stack;
    Time now{};
    std::vector<Stack::Id> held;
    std::vector<Sent> sent;  // In the last round.

  private:
    void send(const Flow& flow, const TcpHeader& header, const Payload& payload) override;
};

// Plays the peer of one flow at a time, in a notation like tcpdump's:
//
//     FLAGS SEQ[:END] [ack N] [win N] [mss N] [wscale N] [sackOK] [ts N] [sack START:END]...
//
// Numbers count from each side's first SYN, which lies just below the wrap. Each step returns
// what the stack sent, without the window and with no option but SACK: last() has the rest.
class TcpTest : public testing::Test {
  protected:
    using Trace = std::string;

    Trace in(const std::string& segment) { return in(parse(segment)); }
    // Each segment is preceded by its time, in milliseconds from the start of the wait.
    Trace wait(Duration duration);
    Trace connect();
    Trace write(size_t size);
    Trace read(size_t size);
    Trace shutdown();
    Trace close();
    Trace too_big(uint32_t quoted, uint16_t mtu);
    Trace take_over();
    Trace round(const Host::Action& input, const Host::Action& application = {});

    // A passive open that takes 100 ms, which makes the retransmission timeout 300 ms.
    void establish(const std::string& options = "sackOK");
    // We close first, and hold the connection no longer.
    void enter_time_wait(const std::string& timestamp = "");

    struct Incoming {
        TcpHeader header;
        size_t size = 0;
    };
    Incoming parse(const std::string& segment) const;
    Trace in(const Incoming& segment);

    Host& host();
    Stack& stack() { return host().stack; }
    const Counters& counters() { return stack().counters(); }
    Stack::Id id() { return host().held.at(host().held.size() - 1); }
    const Connection& connection() { return stack().connection(id()); }
    std::string_view state() { return to_string(connection().state()); }
    size_t readable() { return connection().receiver().queue().size(); }
    uint32_t congestion_window() { return connection().sender().congestion_window(); }
    const TcpHeader& last() const { return last_; }
    // Turns to another client, whose numbers count afresh.
    void next_client();

    Config config{.mss = 1000};  // May be changed before the first step.
    Flow flow{Host::service, Host::peer};
    std::optional<Seq> our_start;
    Seq peer_start{UINT32_MAX - 500};

  private:
    Trace describe(const Host::Sent& sent);

    std::optional<Host> host_;
    TcpHeader last_;
    Seq echo_;
};

}  // namespace pawl::tcp
