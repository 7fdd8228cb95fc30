#pragma once

#include "lib/trods/record.hh"
#include "lib/trods/settings.hh"

namespace pawl::trods {

// A record on its way to another server, or in memcached.
struct Message {
    static constexpr uint8_t current_version = 1;
    enum class Kind : uint8_t {
        saved,
        enrol,    // Hold it, in case the sender loses the connection.
        release,  // Only the flow counts.
        adopt,    // The connection is the receiver's now.
    };

    uint8_t version = current_version;
    Kind kind{};
    Endpoint sender{};
    Duration sent_at{};  // Since 1970.
    Record record{};

    void fields(auto& archive) { archive(version, kind, sender, sent_at, record); }
};

// Requests hold cookies, and a forged record would fetch anything, so all of it is sealed.
class Sealer {
  public:
    static constexpr auto envelope_kind = channel::Envelope::Kind::log;

    Sealer(const Service& service, channel::Incarnation self);

    Slice seal(const Message& message);
    // Nothing unless it is authentic and sound.
    std::optional<Message> open(Bytes sealed) const;

  private:
    channel::Identity identity_;
    channel::Cipher own_;
    uint64_t counter_ = 0;
};

}  // namespace pawl::trods
