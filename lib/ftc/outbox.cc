#include "lib/ftc/outbox.hh"

namespace pawl::ftc {
namespace {

// With its headroom, such a frame fits the buffers that every host keeps a pool of.
constexpr size_t max_propagating_size = 1920;

}  // namespace

size_t Outbox::trailer_size(Direction direction, size_t packet_size, size_t room) const {
    const size_t bare =
        RingFrame::bare_trailer_size(RingFrame::kind_of(direction), post_.shape.middleboxes);
    if (direction == Direction::reply) return bare;
    room = std::min(room, post_.max_frame_size() - RingFrame::header_size - packet_size);
    return bare + (room > bare ? fitting(room - bare) : 0);
}

void Outbox::seal(const Ticket& ticket, size_t packet_size, MutableBytes frame) {
    const bool forward = ticket.direction == Direction::forward;
    const RingFrame header{.destination = forward ? post_.next : post_.previous,
                           .source = post_.self,
                           .kind = RingFrame::kind_of(ticket.direction),
                           .lane = ticket.lane,
                           .ip_offset = ticket.ip_offset,
                           .packet_size = static_cast<uint16_t>(packet_size),
                           .epoch = post_.epoch};
    const MutableBytes items = header.items_in(frame, post_.shape.middleboxes);
    std::copy_n(waiting().begin(), items.size(), items.begin());
    consume(items.size());
    header.seal(frame, ticket.needs, post_.shape.middleboxes, post_.seed);
}

size_t Outbox::send_full_frames(Wire& wire) {
    size_t sent = 0;
    for (; waiting().size() > frame_room(); ++sent) send_one(wire);
    items_.drop_front(std::exchange(taken_, 0));
    return sent;
}

size_t Outbox::send_all(Wire& wire) {
    size_t sent = 0;
    for (; !empty(); ++sent) send_one(wire);
    return sent;
}

void Outbox::send(Wire& wire, RingFrame frame, Bytes items) {
    frame.source = post_.self;
    frame_.clear();
    const MutableBytes bytes = frame_.grow(
        RingFrame::header_size + RingFrame::bare_trailer_size(frame.kind, 0) + items.size());
    copy_bytes(items, frame.items_in(bytes, 0).data());
    frame.seal(bytes, {}, 0, post_.seed);
    wire.send_frame(bytes);
}

void Outbox::send_one(Wire& wire) {
    const Bytes items = waiting().first(fitting(frame_room()));
    send(wire, {.destination = post_.next, .lane = lane_, .epoch = post_.epoch}, items);
    consume(items.size());
}

size_t Outbox::frame_room() const {
    return std::min(post_.max_frame_size(), max_propagating_size) - RingFrame::header_size -
           RingFrame::bare_trailer_size(RingFrame::Kind::propagating, 0);
}

size_t Outbox::fitting(size_t room) const {
    const Bytes all = waiting();
    if (all.size() <= room) return all.size();
    size_t size = 0;
    while (const auto item = Item::parse(all.subspan(size, room - size)))
        size += item->bytes.size();
    return size;
}

void Outbox::consume(size_t size) {
    taken_ += size;
    if (!empty()) return;
    items_.clear();
    taken_ = 0;
}

}  // namespace pawl::ftc
