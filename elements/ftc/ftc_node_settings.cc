#include <click/config.h>

#include "elements/ftc/ftc_node_settings.hh"

#include <fmt/core.h>

#include <click/error.hh>
#include <click/etheraddress.hh>

#include "elements/common/device.hh"
#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"

CLICK_DECLS

namespace {

using pawl::ftc::max_failures;
using pawl::ftc::max_middleboxes;
using pawl::ftc::RingFrame;

constexpr uint32_t min_mtu = 1280;
constexpr uint32_t max_mtu = 9000;
constexpr int max_chain_name = 64;
static_assert(pawl::ftc::Item::max_size <= min_mtu);

}  // namespace

int FTCNodeSettings::parse(Vector<String>& conf, unsigned named, const Element* element,
                           ErrorHandler* errh) {
    uint32_t failures = 1;
    uint32_t middleboxes = named;
    uint32_t mtu = 1500;
    String chain = "chain";
    EtherAddress ether;
    bool has_ether = false;
    if (Args(conf, element, errh)
            .read_mp("DEV", device_)
            .read_mp("CONTROL", AddressArg(), node.control)
            .read_mp("KEYFILE", FilenameArg(), key_file_)
            .read("FAILURES", failures)
            .read("MIDDLEBOXES", middleboxes)
            .read("MTU", mtu)
            .read("CHAIN", StringArg(), chain)
            .read("ETHER", ether)
            .read_status(has_ether)
            .complete() < 0) {
        return -1;
    }
    if (failures > max_failures) {
        return errh->error("a chain can outlive at most %u failures: lower FAILURES", max_failures);
    }
    if (middleboxes < 1 || middleboxes > max_middleboxes) {
        return errh->error("MIDDLEBOXES must be from 1 to %u", max_middleboxes);
    }
    if (middleboxes < named) {
        return errh->error("an FTCRegion has position %u, so MIDDLEBOXES must be at least %u",
                           named - 1, named);
    }
    if (mtu < min_mtu || mtu > max_mtu) {
        return errh->error("MTU must be from %u to %u", min_mtu, max_mtu);
    }
    if (chain.empty() || chain.length() > max_chain_name) {
        return errh->error("CHAIN must have 1 to %d characters", max_chain_name);
    }
    if (node.control.address.is_unspecified() || node.control.port == 0) {
        return errh->error("CONTROL must be an address and port that the other nodes can reach");
    }
    if (has_ether && ether.is_group()) return errh->error("ETHER must be unicast");
    if (has_ether) std::copy_n(ether.data(), 6, ether_.emplace().begin());
    node.chain = view_of(chain);
    node.shape = {static_cast<uint8_t>(middleboxes), static_cast<uint8_t>(failures),
                  static_cast<uint16_t>(mtu)};
    return 0;
}

void FTCNodeSettings::complete_from_host() {
    const pawl::Device device(device_.c_str());
    const size_t needed = node.shape.mtu + RingFrame::mtu_margin;
    if (device.mtu() < needed) {
        throw std::runtime_error(fmt::format(
            "{0} has an MTU of {1}, but the ring needs {2}, which is the edges' {3} and {4} more: "
            "{5} and raise the switch's too, or lower MTU",
            device.name(), device.mtu(), needed, node.shape.mtu, RingFrame::mtu_margin,
            device.how_to_set_mtu(needed)));
    }
    node.mac = ether_.value_or(device.ether_address());
    node.key = pawl::read_key_file(key_file_.c_str());
    node.incarnation = pawl::new_incarnation();
}

pawl::MacAddress FTCNodeSettings::ether() const {
    try {
        return ether_ ? *ether_ : pawl::Device(device_.c_str()).ether_address();
    } catch (const std::runtime_error&) {
        return {};
    }
}

CLICK_ENDDECLS
