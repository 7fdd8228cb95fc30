#pragma once

#include <vector>

#include "lib/base/time.hh"
#include "lib/channel/cipher.hh"
#include "lib/net/address.hh"

namespace pawl::channel {

// Heartbeats cross both links, and everything else only the sync link.
enum class Link : uint8_t { sync, data };

// Another process that has proved to be alive and to have the key.
struct Member {
    struct Hearing {
        uint64_t counter = 0;
        std::optional<Time> at;
        bool mutual = false;  // It says that it hears us on this link.
    };

    Incarnation incarnation = 0;
    Endpoint name{};                    // What it calls itself.
    std::optional<Endpoint> address{};  // Where we reach it. Nothing if it is not on our list.
    std::array<Hearing, 2> links{};
    uint64_t counter = 0;  // Of its newest heartbeat.
    Time last_heard{};
    bool silent = false;  // For a whole timeout in which we were listening.

    const Hearing& on(Link link) const { return links[static_cast<size_t>(link)]; }
};

// Who else is there, and who is still alive. One heartbeat serves every peer and both links.
//
// An incarnation becomes a member by echoing a counter that we sent after the last one did so.
// So a recording of a process that has since died never passes for a live one.
class Roster {
  public:
    enum class Verdict : uint8_t {
        message,     // From a member.
        new_member,  // It replaces any other of its name, which has therefore died.
        stranger,    // It proves nothing yet, and needs to hear from us.
        stale,       // A copy, or overtaken by a later heartbeat.
        rejected,    // Damaged, or made with another key.
    };
    struct Received {
        Verdict verdict;
        Bytes status{};

        bool is_rejected() const { return verdict == Verdict::rejected; }
        bool has_status() const {
            return verdict == Verdict::message || verdict == Verdict::new_member;
        }
        // Whether our own next heartbeat should leave at once.
        bool wants_answer() const {
            return verdict == Verdict::stranger || verdict == Verdict::new_member;
        }
    };

    Roster(const Identity& identity, const Endpoint& name, Duration timeout, Time now,
           size_t max_members = 5);

    void set_listed(std::vector<Endpoint> peers);
    const std::vector<Endpoint>& listed() const { return listed_; }
    const Member* find(Incarnation incarnation) const;

    Slice heartbeat(Bytes status, Time now);
    // Decrypts a heartbeat in place.
    Received open(const Envelope& envelope, MutableBytes datagram, Link link, Time now);
    // Other datagrams are signs of life too.
    void heard(Incarnation incarnation, Time at);
    bool hears(const Member& member, Link link, Time now) const;

    // Call at least every half timeout. A longer gap was a pause, in which silence proves nothing.
    // Returns whether there was one.
    bool note_running(Time now);
    void excuse_silence_until(Time time) { excused_until_ = std::max(excused_until_, time); }
    Time excused_until() const { return excused_until_; }
    void mark_silent(Time now);
    // When mark_silent() may next find something.
    Time next_deadline() const;

  private:
    struct Echo {
        Incarnation incarnation = 0;
        uint64_t counter = 0;
        std::array<bool, 2> hears{};

        void fields(auto& archive) { archive(incarnation, counter, hears[0], hears[1]); }
    };
    struct Seat {
        Member member;
        Cipher heartbeats;
        Time grace{};  // After a pause of ours, it is not silent before this.
    };

    Seat* seat_of(Incarnation incarnation);
    Seat* adopt(Incarnation incarnation, const Endpoint& name, const Cipher& heartbeats);
    Verdict note_stranger(const Envelope& envelope);
    std::optional<Endpoint> address_of(const Endpoint& name) const;
    Time silent_at(const Seat& seat) const;

    Identity identity_;
    Endpoint name_;
    Duration timeout_;
    size_t max_members_;
    Cipher our_heartbeats_;
    std::vector<Endpoint> listed_;
    std::vector<Endpoint> once_listed_;

    uint64_t counter_ = 0;
    uint64_t counter_at_adoption_ = 0;
    std::vector<Seat> seats_;
    std::vector<Echo> strangers_;

    Time excused_until_;
    Time last_running_;
    Time woke_at_{};
    Time listening_until_{};
};

}  // namespace pawl::channel
