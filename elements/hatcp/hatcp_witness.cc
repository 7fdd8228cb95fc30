#include <click/config.h>

#include "elements/hatcp/hatcp_witness.hh"

#include <fmt/core.h>

#include <click/error.hh>

#include "elements/common/element_clock.hh"
#include "elements/common/element_messages.hh"
#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"
#include "lib/base/archive.hh"
#include "lib/hatcp/witness_report.hh"

CLICK_DECLS

namespace {

constexpr size_t max_state_size = 1 << 20;  // Several times what a full witness saves.

}  // namespace

int HATCPWitness::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh)
        .read_mp("LISTEN", AddressArg(), listen_)
        .read_mp("KEYFILE", FilenameArg(), key_file_)
        .read_mp("STATE", FilenameArg(), state_path_)
        .complete();
}

int HATCPWitness::initialize(ErrorHandler* errh) {
    try {
        start();
    } catch (const pawl::DecodeError& failure) {
        return errh->error(
            "cannot use the state file %s: %s. It is left as it is. To start without it, move it "
            "away while the nodes are protected or all stopped",
            state_path_.c_str(), failure.what());
    } catch (const std::exception& failure) {
        return errh->error("%s", failure.what());
    }
    return socket_ ? add_select(socket_->fd(), SELECT_READ) : -1;
}

void HATCPWitness::start() {
    const pawl::channel::SharedKey key = pawl::read_key_file(key_file_.c_str());
    socket_.emplace(listen_);
    const auto saved = state_.emplace(state_path_.c_str()).read(max_state_size);
    const auto& witness = witness_.emplace(
        key, pawl::new_incarnation(), saved ? std::optional<pawl::Bytes>(*saved) : std::nullopt,
        [this](pawl::Bytes state) { return save(state); }, steady_now());
    // A disk that cannot be written must show now, and not at the first takeover.
    if (!witness.save()) throw std::runtime_error(save_failure_);
}

void HATCPWitness::cleanup(CleanupStage) {
    if (socket_) remove_select(socket_->fd(), SELECT_READ);
    socket_.reset();
    witness_.reset();
    state_.reset();
}

bool HATCPWitness::save(pawl::Bytes state) {
    if (!state_) return false;
    try {
        state_->replace(state);
        save_failure_.clear();
    } catch (const std::runtime_error& failure) {
        save_failure_ = failure.what();
    }
    return save_failure_.empty();
}

void HATCPWitness::selected(int, int) {
    const std::lock_guard lock(mutex_);
    if (!socket_ || !witness_) return;
    const std::string last_failure = save_failure_;
    socket_->receive([&socket = *socket_, &witness = *witness_](pawl::MutableBytes datagram,
                                                                const pawl::Endpoint& from) {
        const pawl::Slice ruling = witness.receive(datagram, steady_now());
        if (!ruling.empty()) socket.send(from, ruling.bytes(), ruling.size());
    });
    if (save_failure_ == last_failure) return;
    const std::string news = save_failure_.empty()
                                 ? "the state can be saved again"
                                 : fmt::format("{}: no epoch can be granted", save_failure_);
    log_from(this, news);
}

void HATCPWitness::add_handlers() {
    add_reading_handlers(this, pawl::hatcp::witness_readings(),
                         [](HATCPWitness& self, const auto& reading) {
                             const std::lock_guard lock(self.mutex_);
                             return self.witness_ ? reading.read(*self.witness_) : "";
                         });
    add_metrics_handlers(this);
}

void HATCPWitness::report(pawl::Exposition& out) {
    const std::lock_guard lock(mutex_);
    if (witness_) report_witness(*witness_, out);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(HATCPWitness)
ELEMENT_MT_SAFE(HATCPWitness)
