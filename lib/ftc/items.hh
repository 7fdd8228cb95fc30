#pragma once

#include <optional>
#include <vector>

#include "lib/base/byte_buffer.hh"
#include "lib/base/time.hh"
#include "lib/ftc/stamps.hh"

// The items of a trailer, which together are the paper's piggyback message. `groups` is the
// chain's number of middleboxes. Each parse() gives nothing for a malformed item.

namespace pawl::ftc {

struct Item {
    static constexpr size_t header_size = 3;
    // Any item fits in a propagating packet, at the smallest MTU that a chain may have.
    static constexpr size_t max_size = 1280;
    enum class Type : uint8_t { log = 1, commit = 2, probe = 3, request = 4 };

    // Reads the item at the front of `items`.
    static std::optional<Item> parse(Bytes items) {
        if (items.size() < header_size) return std::nullopt;
        const size_t size = load<uint16_t>(items, 1);
        if (size < header_size || size > std::min(items.size(), max_size)) return std::nullopt;
        return Item{items.first(size)};
    }
    // Returns the room for its body.
    static MutableBytes append(ByteBuffer& out, Type type, size_t body_size) {
        const MutableBytes item = out.grow(header_size + body_size);
        item[0] = static_cast<uint8_t>(type);
        store<uint16_t>(item, 1, item.size());
        return item.subspan(header_size);
    }

    Type type() const { return Type{bytes[0]}; }
    Bytes body() const { return bytes.subspan(header_size); }

    Bytes bytes;
};

// A transaction's writes, or as many as fit in one item. The versions in them are its dependency
// vector. All the parts of a transaction have its last stamp in their clock, so they commit as one.
struct Log {
    static constexpr size_t head_size(size_t groups) { return 3 + Stamps::wire_size(groups); }
    static constexpr size_t max_writes_size =
        Item::max_size - Item::header_size - 3 - Stamps::wire_size(max_middleboxes);

    static std::optional<Log> parse(Item item, size_t groups);
    void append_to(ByteBuffer& out, size_t groups) const;

    Stamp stamp() const { return clock[group] - parts_after; }

    uint8_t group = 0;
    uint16_t parts_after = 0;
    Stamps clock;  // Its own stamp, and all that it or an earlier log of its group depends on.
    Bytes writes;
};

// How much of each group's history all its members hold.
struct Commit {
    static std::optional<Commit> parse(Item item, size_t groups);
    void append_to(ByteBuffer& out, size_t groups) const;

    Stamps stamps;
};

// Goes round the ring. Its return shows that every node is still in this epoch, and on its way it
// shows up lost logs that no later log has followed.
struct Probe {
    static std::optional<Probe> parse(Item item, size_t groups);
    void append_to(ByteBuffer& out, size_t groups) const;

    uint8_t origin = 0;
    Time sent{};       // On the origin's clock.
    Stamps highest{};  // The latest logs that the previous node knows of.
};

// Asks the previous node for logs again.
struct Request {
    static constexpr size_t max_ranges = 64;
    struct Range {
        Stamp first;
        Stamp last;
    };

    static std::optional<Request> parse(Item item, size_t groups);
    void append_to(ByteBuffer& out) const;

    std::span<const Range> ranges() const { return {storage.data(), count}; }
    // In increasing order. Returns false if there is no room.
    bool add(Stamp stamp);

    uint8_t group = 0;
    size_t count = 0;
    std::array<Range, max_ranges> storage{};
};

}  // namespace pawl::ftc
