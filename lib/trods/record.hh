#pragma once

#include "lib/base/archive.hh"
#include "lib/trods/numbers.hh"

namespace pawl::trods {

// What tells one version of an object from another.
struct Version {
    uint64_t size = 0;
    std::optional<uint64_t> content{};  // From the table, where that vouches for the response.
    std::optional<uint64_t> label{};    // A hash of the ETag and Last-Modified.

    bool matches(const Version& other) const {
        if (size != other.size) return false;
        return content && other.content ? content == other.content : label && label == other.label;
    }
    void fields(auto& archive) { archive(size, content, label); }
};

// A few bytes of a body, which catch an object that has changed and kept its validators.
struct Sample {
    static constexpr size_t max_size = 256;

    static Sample of(uint64_t offset, Bytes bytes) {
        bytes = bytes.first(std::min(bytes.size(), max_size));
        return {offset, static_cast<uint16_t>(bytes.size()), fast_hash(bytes, 0)};
    }

    uint64_t offset = 0;
    uint16_t size = 0;
    uint64_t hash = 0;

    void fields(auto& archive) { archive(offset, size, hash); }
};

// A response as the client gets it.
struct Response {
    std::string head{};  // Empty where the client is known to have it.
    uint32_t head_size = 0;
    uint64_t length = 0;
    uint64_t first = 0;  // The body's offset in the object.
    Version version{};
    Sample sample{};
    bool closes = false;

    uint64_t size() const { return head_size + length; }
    uint64_t size_with_fin() const { return size() + (closes ? 1 : 0); }
    // Whether its size could hide a lap of the sequence numbers, so that its record must be fresh.
    bool is_huge() const { return size() > INT32_MAX; }
    void fields(auto& archive) { archive(head, head_size, length, first, version, sample, closes); }
};

// All that another server needs to go on with a connection's present exchange.
struct Record {
    Flow flow;
    Terms terms{};
    Seq server_start{};
    Seq request_start{};
    std::string request{};  // As much as has come.
    Seq response_start{};
    std::optional<Response> response{};  // Nothing until it begins.
    bool is_doomed = false;              // It has begun, and cannot be made again.
    uint64_t acked = 0;                  // How much of it the client had, at least.
    Seq stamp{};

    // How much of it the client has, by this ACK. One more stands for the FIN.
    std::optional<uint64_t> place_of(Seq acknowledgment) const;
    // Whether a client's segment is of this very exchange.
    bool fits(const TcpHeader& header, Bytes payload) const;
    // Whether another server could have begun another response, as the client had none of this.
    bool may_be_replaced() const { return response && acked == 0; }
    bool is_sound() const;
    void fields(auto& archive) {
        archive(flow, terms, server_start, request_start, request, response_start, response,
                is_doomed, acked, stamp);
    }
};

// A record then fits one datagram.
inline constexpr size_t max_request = 24 << 10;
inline constexpr size_t max_response_head = 32 << 10;

}  // namespace pawl::trods
