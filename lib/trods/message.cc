#include "lib/trods/message.hh"

namespace pawl::trods {

Sealer::Sealer(const Service& service, channel::Incarnation self)
    : identity_(service.identity(self, 'R')), own_(identity_, {envelope_kind, self}) {}

Slice Sealer::seal(const Message& message) {
    Writer body;
    body(message);
    return own_.message({.kind = envelope_kind, .sender = identity_.self, .counter = ++counter_},
                        body.bytes());
}

std::optional<Message> Sealer::open(Bytes sealed) const {
    Slice own = Slice::copy_of(sealed);
    const auto envelope = channel::Envelope::parse(sealed);
    if (!envelope || envelope->kind != envelope_kind ||
        envelope->sealed != sealed.size() - channel::Envelope::overhead ||
        !channel::Cipher(identity_, {envelope_kind, envelope->sender})
             .open(*envelope, own.writable())) {
        return std::nullopt;
    }
    try {
        auto message = Reader(channel::Envelope::body(own.writable())).read<Message>();
        const bool is_sound = message.kind == Message::Kind::release || message.record.is_sound();
        if (message.version == Message::current_version && is_sound) return message;
    } catch (const DecodeError&) {
        // It is of another version.
    }
    return std::nullopt;
}

}  // namespace pawl::trods
