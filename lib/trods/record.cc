#include "lib/trods/record.hh"

#include "lib/tcp/config.hh"

namespace pawl::trods {
namespace {

// The client may repeat the request before, or have sent a window's worth of further ones.
constexpr int32_t most_behind = max_request;
constexpr int32_t most_ahead = max_request + UINT16_MAX;

}  // namespace

std::optional<uint64_t> Record::place_of(Seq acknowledgment) const {
    const uint64_t place = position_of(acknowledgment, response_start, acked);
    const uint64_t end = response ? response->size_with_fin() : 0;
    if (is_doomed || place > end) return std::nullopt;
    // Without its head, a response can only go on from its body.
    if (response && response->head.empty() && place < response->head_size) return std::nullopt;
    return place;
}

bool Record::fits(const TcpHeader& header, Bytes payload) const {
    const auto at = static_cast<int32_t>(header.sequence - request_start);
    if (at < -most_behind || at > most_ahead || !place_of(header.acknowledgment)) return false;
    const std::string_view theirs =
        as_text(payload.subspan(std::min<size_t>(std::max(-at, 0), payload.size())));
    const std::string_view ours =
        std::string_view(request).substr(std::min<size_t>(std::max(at, 0), request.size()));
    return theirs.starts_with(ours) || ours.starts_with(theirs);
}

bool Record::is_sound() const {
    if (terms.mss < tcp::min_mss || terms.scale > TcpHeader::max_window_scale ||
        request.size() > max_request) {
        return false;
    }
    return !response ||
           ((response->head.empty() || response->head.size() == response->head_size) &&
            response->length < INT64_MAX / 2 && response->sample.size <= Sample::max_size &&
            response->sample.offset <= response->length - response->sample.size &&
            response->sample.size <= response->length);
}

}  // namespace pawl::trods
