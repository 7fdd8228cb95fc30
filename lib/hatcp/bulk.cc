#include "lib/hatcp/bulk.hh"

namespace pawl::hatcp {
namespace {

class BulkSession final : public Session {
  public:
    BulkSession(Socket client, uint8_t choice) : client_(client), choice_(choice) {}

    void run(Sockets& sockets) override {
        if (sockets.has_failed(client_)) return sockets.abort(client_);
        if (choice_ == undecided && sockets.read(client_, {&choice_, 1}) == 1) {
            if (choice_ != sink && choice_ != source) return sockets.abort(client_);
        }
        sockets.discard(client_);
        if (sockets.at_end(client_)) return sockets.close(client_);
        if (choice_ != source) return;
        static const std::vector<uint8_t> block(64 << 10, 'x');
        while (sockets.write(client_, block) == block.size()) {
        }
    }
    void save(Writer& out) const override { out(client_, choice_); }

    static constexpr uint8_t undecided = 0;

  private:
    static constexpr uint8_t sink = 'i';
    static constexpr uint8_t source = 'o';

    Socket client_;
    uint8_t choice_;
};

class Bulk final : public Function {
  public:
    std::unique_ptr<Session> accept(Sockets&, Socket client) override {
        return std::make_unique<BulkSession>(client, BulkSession::undecided);
    }
    std::unique_ptr<Session> restore_session(Reader& in) override {
        const auto client = in.read<Socket>();
        return std::make_unique<BulkSession>(client, in.read<uint8_t>());
    }
};

}  // namespace

Service bulk_service(uint16_t port) {
    return {port, "bulk", [] { return std::make_unique<Bulk>(); }};
}

}  // namespace pawl::hatcp
