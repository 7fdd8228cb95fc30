#pragma once

#include "lib/ftc/ring.hh"

namespace pawl::ftc {

// The ring's way out, for frames that carry no packet. The bytes last only for the call.
class Wire {
  public:
    virtual void send_frame(Bytes frame) = 0;

  protected:
    ~Wire() = default;
};

// One thread's items on their way to the next node. They ride on forward packets where those have
// room, and otherwise in propagating packets.
class Outbox {
  public:
    Outbox(const Post& post, unsigned thread) : post_(post), lane_(static_cast<uint16_t>(thread)) {}

    ByteBuffer& items() { return items_; }
    bool empty() const { return taken_ == items_.size(); }

    // The trailer's size for a packet with `room` spare bytes behind it. It may be more than that.
    size_t trailer_size(Direction direction, size_t packet_size, size_t room) const;
    // `frame` is room for the header, the packet, and room for a trailer of that size.
    void seal(const Ticket& ticket, size_t packet_size, MutableBytes frame);

    // Both return how many propagating packets they sent.
    size_t send_full_frames(Wire& wire);
    size_t send_all(Wire& wire);

    // Under load, a part-filled propagating packet waits a moment for company or for a ride.
    // This is the earliest time for the next. An idle chain always has credit in hand.
    Time paced_until() const { return credit_spent_at_ - burst * pace; }
    void spend_credit(Time now) { credit_spent_at_ = std::max(credit_spent_at_, now) + pace; }

    // Sends a frame of its own, at once.
    void send(Wire& wire, RingFrame frame, Bytes items);

  private:
    static constexpr Duration pace = 100us;
    static constexpr int burst = 32;

    Bytes waiting() const { return items_.bytes().subspan(taken_); }
    size_t frame_room() const;
    size_t fitting(size_t room) const;
    void consume(size_t size);
    void send_one(Wire& wire);

    const Post& post_;
    uint16_t lane_;
    ByteBuffer items_;
    size_t taken_ = 0;
    ByteBuffer frame_;
    Time credit_spent_at_{};
};

}  // namespace pawl::ftc
