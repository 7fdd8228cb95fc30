#include "lib/l7/stream.hh"

#include "lib/l7/rewrite.hh"

namespace pawl::l7 {
namespace {

using hatcp::Socket;
using hatcp::Sockets;

// Shows `take` up to `size` bytes, and consumes as many as it returns. Data behind them is copied
// for nothing, so the size suits what is expected.
template <size_t size>
size_t offer(Sockets& sockets, Socket from, auto take) {
    std::array<uint8_t, size> window;
    const size_t count = sockets.peek(from, window);
    return sockets.discard(from, take(as_text(Bytes(window).first(count))));
}

}  // namespace

bool is_spent(const Sockets& sockets, Socket socket) {
    return sockets.at_end(socket) || (sockets.has_failed(socket) && sockets.readable(socket) == 0);
}

bool is_quiet(const Sockets& sockets, Socket socket) {
    return sockets.readable(socket) == 0 && !is_spent(sockets, socket);
}

bool flush(Sockets& sockets, Socket to, std::string& text) {
    if (text.empty()) return true;
    text.erase(0, sockets.write(to, as_bytes(text)));
    if (text.empty()) text.shrink_to_fit();
    return text.empty();
}

bool read_head(Sockets& sockets, Socket from, http::HeadReader& head, size_t limit) {
    while (!head.finished() && sockets.readable(from) != 0) {
        offer<1024>(sockets, from, [&](std::string_view bytes) { return head.read(bytes, limit); });
    }
    return head.finished();
}

bool Transfer::pump(Sockets& sockets, Socket from, Socket to) {
    bool moved = false;
    size_t framing_reads = 0;
    resume_at = never;
    while (flush(sockets, to, unsent) && !body.complete() && !body.failed()) {
        size_t count = 0;
        if (body.data_ahead() != 0) {
            count = sockets.forward(from, to, std::min<uint64_t>(body.data_ahead(), SIZE_MAX));
            body.pass(count);
        } else if (++framing_reads > max_framing_reads && sockets.readable(from) != 0) {
            resume_at = sockets.now();
        } else {
            count = offer<64>(sockets, from, [&](std::string_view bytes) {
                return body.read_framing(bytes, unsent, may_trail);
            });
        }
        if (count == 0) {
            if (sockets.at_end(from)) body.close();
            break;
        }
        moved = true;
    }
    return moved;
}

}  // namespace pawl::l7
