#include "elements/common/server_tap.hh"

#include <sys/uio.h>

#include "elements/common/tap_setup.hh"
#include "elements/common/vnet_header.hh"

namespace pawl {
namespace {

constexpr size_t largest_frame = EthernetHeader::size + Ipv6Header::size + UINT16_MAX;
// A smaller frame is copied, and leaves the buffer for the next.
constexpr size_t worth_a_buffer = 16 << 10;

}  // namespace

void ServerTap::send(const Flow& flow, const TcpHeader& header, const Payload& payload) {
    const IpHeader ip{flow.local.address, flow.remote.address, IpView::tcp,
                      static_cast<uint16_t>(header.size() + payload.size)};
    std::array<uint8_t, EthernetHeader::size + Ipv6Header::size + TcpHeader::max_size> storage{};
    const MutableBytes headers = MutableBytes(storage).first(ip.end_in_frame() + header.size());
    ip.write_in_frame(server_tap_mac, server_tap_mac, headers);
    header.write(headers.last(header.size()));

    // The kernel checks no checksum that it is told is still to be made.
    VnetHeader vnet = VnetHeader::describe(headers, payload.offload_behind(ip));
    const std::array<iovec, 3> parts = {{{&vnet, sizeof vnet},
                                         {headers.data(), headers.size()},
                                         {const_cast<uint8_t*>(payload.bytes), payload.size}}};
    // What is lost here is sent again.
    [[maybe_unused]] const ssize_t sent = writev(fd(), parts.data(), parts.size());
}

Slice ServerTap::receive() {
    if (buffer_.empty()) buffer_ = Slice::allocate(largest_frame);
    VnetHeader vnet{};
    const std::array<iovec, 2> parts = {
        {{&vnet, sizeof vnet}, {buffer_.writable().data(), buffer_.size()}}};
    const ssize_t size = readv(fd(), parts.data(), parts.size()) - ssize_t{sizeof vnet};
    if (size <= 0 || size > std::ssize(buffer_.bytes())) return {};
    if (static_cast<size_t>(size) < worth_a_buffer)
        return Slice::copy_of(buffer_.bytes().first(size));
    buffer_.truncate(size);
    return std::exchange(buffer_, {});
}

}  // namespace pawl
