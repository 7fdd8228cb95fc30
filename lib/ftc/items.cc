#include "lib/ftc/items.hh"

#include "lib/state/write.hh"

namespace pawl::ftc {
namespace {

static_assert(state::Write::max_size <= Log::max_writes_size);

constexpr size_t probe_head_size = 9;
constexpr size_t range_size = 2 * sizeof(Stamp);

bool are_whole_writes(Bytes bytes) {
    while (const auto write = state::Write::parse(bytes)) bytes = bytes.subspan(write->size());
    return bytes.empty();
}

}  // namespace

std::optional<Log> Log::parse(Item item, size_t groups) {
    const Bytes body = item.body();
    std::optional<Log> log;  // Built where the caller wants it: a copy would cost as much again.
    if (body.size() < head_size(groups) || body[0] >= groups) return log;
    log = Log{body[0], load<uint16_t>(body, 1), {}, body.subspan(head_size(groups))};
    log->clock.read(body.subspan(3), groups);
    if (log->clock[log->group] <= log->parts_after || !are_whole_writes(log->writes)) log.reset();
    return log;
}

void Log::append_to(ByteBuffer& out, size_t groups) const {
    const MutableBytes body = Item::append(out, Item::Type::log, head_size(groups) + writes.size());
    body[0] = group;
    store<uint16_t>(body, 1, parts_after);
    clock.write(body.subspan(3), groups);
    copy_bytes(writes, body.subspan(head_size(groups)).data());
}

std::optional<Commit> Commit::parse(Item item, size_t groups) {
    if (item.body().size() != Stamps::wire_size(groups)) return std::nullopt;
    return Commit{Stamps::parse(item.body(), groups)};
}

void Commit::append_to(ByteBuffer& out, size_t groups) const {
    stamps.write(Item::append(out, Item::Type::commit, Stamps::wire_size(groups)), groups);
}

std::optional<Probe> Probe::parse(Item item, size_t groups) {
    const Bytes body = item.body();
    if (body.size() != probe_head_size + Stamps::wire_size(groups)) return std::nullopt;
    return Probe{body[0], Time(Duration(load<uint64_t>(body, 1))),
                 Stamps::parse(body.subspan(probe_head_size), groups)};
}

void Probe::append_to(ByteBuffer& out, size_t groups) const {
    const MutableBytes body =
        Item::append(out, Item::Type::probe, probe_head_size + Stamps::wire_size(groups));
    body[0] = origin;
    store<uint64_t>(body, 1, sent.time_since_epoch().count());
    highest.write(body.subspan(probe_head_size), groups);
}

std::optional<Request> Request::parse(Item item, size_t groups) {
    const Bytes body = item.body();
    if (body.size() % range_size != 1 || body.size() / range_size > max_ranges ||
        body[0] >= groups) {
        return std::nullopt;
    }
    Request request{body[0]};
    for_each_piece(body.subspan(1), range_size, [&](Bytes range) {
        request.storage[request.count++] = {load<Stamp>(range, 0), load<Stamp>(range, 8)};
    });
    return request;
}

void Request::append_to(ByteBuffer& out) const {
    const MutableBytes body = Item::append(out, Item::Type::request, 1 + count * range_size);
    body[0] = group;
    for (size_t i = 0; i < count; ++i) {
        store<Stamp>(body, 1 + i * range_size, storage[i].first);
        store<Stamp>(body, 1 + i * range_size + 8, storage[i].last);
    }
}

bool Request::add(Stamp stamp) {
    if (count > 0 && storage[count - 1].last + 1 == stamp) {
        storage[count - 1].last = stamp;
        return true;
    }
    if (count == max_ranges) return false;
    storage[count++] = {stamp, stamp};
    return true;
}

}  // namespace pawl::ftc
