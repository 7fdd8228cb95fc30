#include "elements/ftc/control/control_server.hh"

#include <malloc.h>

#include <fmt/core.h>
#include <sodium.h>
#include <system_error>

#include "elements/common/frame_buffer.hh"
#include "elements/common/quiet_thread.hh"

namespace pawl::ftc::control {

// An authenticated connection, and its thread.
class Server::Session final : public Client {
  public:
    Session(Server& server, FileDescriptor socket, const Link& link)
        : stream_(std::in_place, std::move(socket), link, cancellation_, server.limits_.idle),
          suite_(link.suite()),
          thread_([this, &server] {
              server.converse(*this);
              has_ended_ = true;
              stream_.reset();
          }) {}
    ~Session() override {
        cancel();
        thread_.join();
    }

    Suite suite() const override { return suite_; }
    // A command runs to its end even if its client has gone, and the next receive() fails.
    bool send(Bytes message) override {
        try {
            if (stream_) stream_->send(message);
        } catch (const StreamError&) {
            stream_.reset();
        }
        return stream_.has_value();
    }
    Bytes receive(Duration idle) {
        if (!stream_) throw StreamError(StreamError::Cause::closed, "the client has gone");
        idle_since_ = Clock::now();
        const Bytes request = stream_->receive(max_request, Clock::now() + idle);
        idle_since_ = Clock::time_point::max();
        return request;
    }

    void cancel() { cancellation_.cancel(); }
    bool is_cancelled() const { return cancellation_.is_cancelled(); }
    bool has_ended() const { return has_ended_; }
    Clock::time_point idle_since() const { return idle_since_; }

  private:
    Cancellation cancellation_;
    std::optional<Stream> stream_;
    Suite suite_;
    std::atomic<Clock::time_point> idle_since_ = Clock::now();
    std::atomic<bool> has_ended_ = false;
    std::thread thread_;
};

Server::Server(Node& node, Hooks hooks, Limits limits)
    : node_(node), hooks_(std::move(hooks)), limits_(limits) {
    const NodeConfig& config = node.config();
    if (sodium_init() < 0) throw std::runtime_error("cannot initialise libsodium");
    try {
        listening_ = thread_without_signals(
            [this, &listener = listener_.emplace(config, limits_, counters_)] {
                pthread_setname_np(pthread_self(), "ftc-control");
                listener.run(stopping_, std::bind_front(&Server::admit, this));
            });
    } catch (const std::system_error& error) {
        throw std::runtime_error(fmt::format("cannot listen on CONTROL {}: {}",
                                             config.control.to_string(), error.code().message()));
    }
}

Server::~Server() {
    stopping_.cancel();
    listening_.join();
    cancel_stale_fetch();
    change_.notify_all();
    sessions_.clear();
}

Metrics Server::metrics() const {
    Metrics metrics;
    counters_.each([&](std::string_view name, uint64_t value) {
        metrics.push_back({name, value});
    });
    return metrics;
}

void Server::admit(FileDescriptor socket, const Link& link) {
    make_room();
    try {
        sessions_.emplace_back(*this, std::move(socket), link);
    } catch (const std::system_error& error) {
        ++counters_.evictions;
        node_.config().log(fmt::format("cannot serve a control connection: {}", error.what()));
    }
}

// A busy session cannot be joined at once, so an evicted one stays listed until it has ended.
void Server::make_room() {
    sessions_.remove_if([](const Session& session) { return session.has_ended(); });
    Session* idlest = nullptr;
    size_t open = 0;
    for (Session& session : sessions_) {
        if (session.is_cancelled()) continue;
        ++open;
        if (idlest == nullptr || session.idle_since() < idlest->idle_since()) idlest = &session;
    }
    if (idlest == nullptr || open < limits_.sessions) return;
    ++counters_.evictions;
    idlest->cancel();
}

void Server::converse(Session& session) {
    try {
        for (;;) {
            const Bytes request = session.receive(limits_.idle);
            if (!serve(node_, *this, session, as_text(request))) ++counters_.refusals;
            trim_if_spare();
        }
    } catch (const StreamError& error) {
        if (error.cause() == StreamError::Cause::timeout) ++counters_.timeouts;
        if (error.cause() == StreamError::Cause::oversized) ++counters_.malformed;
        if (error.cause() == StreamError::Cause::forged) ++counters_.bad_messages;
    } catch (const std::exception& error) {
        node_.config().log(fmt::format("a control request failed: {}", error.what()));
    }
}

// A fetch fills the malloc arena of whichever thread makes it, and every arena keeps its peak, so a
// node that serves time after time would come to hold its tables several times over. Trimming
// holds up other threads' allocations, which only a spare can afford.
void Server::trim_if_spare() {
    const Node::Status status = node_.status(now());
    if (status.phase != Phase::spare || trimmed_.exchange(status.epoch) == status.epoch) return;
    FrameBuffer::free_spares();
    malloc_trim(0);
}

void Server::changed() {
    cancel_stale_fetch();
    change_.notify_all();
    hooks_.wake();
}

void Server::cancel_stale_fetch() {
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<StateFetch> fetch = fetch_.lock();
    if (fetch && (stopping_.is_cancelled() || fetch->epoch() != node_.status(now()).epoch)) {
        fetch->cancel();
    }
}

bool Server::wait_for_plan(Epoch epoch, Client& client) {
    const auto is_decided = [&] {
        const Node::Status status = node_.status(now());
        return stopping_.is_cancelled() || status.epoch != epoch || status.phase != Phase::fenced;
    };
    for (const auto deadline = Clock::now() + limits_.plan; Clock::now() < deadline;) {
        std::unique_lock lock(mutex_);
        if (change_.wait_for(lock, limits_.reassurance, is_decided)) return true;
        lock.unlock();
        client.reassure();
    }
    return false;
}

std::vector<Transfer> Server::fetch(Epoch epoch, const std::vector<Fetch>& fetches,
                                    Client& client) {
    if (fetches.empty()) return {};
    const auto fetch = std::make_shared<StateFetch>(node_, epoch, limits_, counters_);
    {
        const std::lock_guard lock(mutex_);
        if (stopping_.is_cancelled() || node_.status(now()).epoch != epoch) {
            throw Refusal("the transfer was cancelled");
        }
        if (const auto earlier = std::exchange(fetch_, fetch).lock()) earlier->cancel();
    }
    return fetch->run(fetches, client);
}

}  // namespace pawl::ftc::control
