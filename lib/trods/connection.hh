#pragma once

#include "lib/http/head_reader.hh"
#include "lib/trods/backend.hh"
#include "lib/trods/context.hh"
#include "lib/trods/exchange.hh"

namespace pawl::trods {

// One client's connection. The web server gets its requests one at a time, each once the response
// before it has been acknowledged, and the client's numbers never depend on the kernel's. So any
// exchange can go on with another connection to another kernel.
//
// Positions count from the start of the first exchange that this server had.
class Connection {
  public:
    Connection(Context& context, const Flow& flow, const TcpHeader& syn);
    // Goes on from another server's record. `answer` is the client's, and must fit it.
    Connection(Context& context, Record record, const TcpHeader& answer);

    void receive(Context& context, const TcpHeader& header, Slice payload);
    void receive_from_kernel(Context& context, const TcpHeader& header, Slice payload);
    void lower_path_mtu(Seq quoted, uint16_t mtu);
    void saved(Context& context, bool has_succeeded);
    // Does all that has become possible or due. Call it after each of the above.
    void advance(Context& context);
    Time deadline() const;

    Record record() const;
    // Its record goes to whichever server should now hold that.
    void enrol_again(Context& context);
    // Ends it without a word to the client, for another server to go on with.
    void leave();

    const Flow& flow() const { return flow_; }
    bool is_established() const { return is_established_; }
    bool is_closing() const { return phase_ == Phase::closing; }
    bool has_ended() const { return phase_ == Phase::ended; }
    // Whether it is too late for another server to answer the present request in its own way: the
    // client has part of this response, or the request is not one to repeat.
    bool is_committed() const {
        return acked_ > response_at_ || (phase_ == Phase::transparent && request_size_ == 0);
    }
    // Whether this SYN starts another connection, and this one may give way to it.
    bool yields_to(const TcpHeader& syn) const;

  private:
    enum class Phase : uint8_t {
        reading,  // A request.
        asking,   // The web server, up to the end of the response's head.
        storing,  // The response waits for its record to be safe.
        sending,
        transparent,  // For good: bytes pass, and nothing is understood or protected.
        closing,
        ended,
    };

    // The client's side, in connection_client.cc.
    bool is_in_doubt(const Context& context) const {
        return !is_committed() && !context.keeper.holds_lease(flow_);
    }
    bool take_acknowledgment(const TcpHeader& header);
    void take_payload(int64_t position, Slice payload, bool fin);
    void send(Context& context, uint64_t position, Bytes payload = {}, uint8_t flags = 0);
    uint16_t segment_size() const;
    // Without SACK, a client could not tell the next server of bytes that it holds beyond a gap. So
    // until it has acknowledged some of a response, each segment starts where that does.
    bool must_leave_no_gap() const { return !terms_.sack && acked_ <= response_at_; }
    void send_syn_ack(Context& context, bool is_scaled);
    void send_own(Context& context, uint64_t from, uint64_t to);
    void flush(Context& context);
    void repeat_own(Context& context);
    void settle(uint64_t position) { settled_ = std::max(settled_, position); }
    void hurry_acknowledgment(Context& context);
    void reset(Context& context);
    void end(Context& context);

    // The web server's side, in connection_backend.cc.
    void open_backend(Context& context);
    void close_backend();
    void ask(Context& context);
    void gather(Context& context, Slice bytes);
    void begin_response(Context& context);
    http::HeadReader request() const;
    uint64_t resume_offset(const Response& response) const;
    void check_resumed(Context& context);
    bool check_sample(Context& context, int64_t position, Bytes bytes);
    void pass_on(Context& context, uint64_t kernel_position, Slice bytes, size_t repeated,
                 bool pushes);
    void take_sample(uint64_t position, Bytes bytes);
    void lose_backend(Context& context, bool was_reset);
    void tell_backend(bool even_if_empty, const TcpHeader* header = nullptr);
    void await_request(const Context& context, bool server_has_closed);
    void watch_backend(Context& context);

    // Exchanges and their records, in connection.cc.
    void read_request(Context& context);
    void protect(Context& context, const http::RequestHead& request);
    bool fits_timestamp(const Context& context, const http::RequestHead& request) const;
    void keep(Context& context);
    void start_sending(Context& context);
    void finish_exchange(Context& context);
    void become_transparent(Context& context);
    Duration patience() const;
    void watch_age(Context& context);
    uint64_t response_end() const { return response_at_ + (response_ ? response_->size() : 0); }
    uint64_t body_at() const { return response_at_ + (response_ ? response_->head_size : 0); }
    uint64_t own_end() const { return own_at_ + own_.size(); }
    bool is_in_exchange() const { return phase_ > Phase::reading && phase_ < Phase::transparent; }

    Flow flow_;
    Terms terms_;
    Seq server_start_;
    Seq client_zero_;
    Seq server_zero_;
    Phase phase_ = Phase::reading;
    bool is_established_ = false;
    bool is_recovered_ = false;
    Time opened_at_;
    Time heard_at_;

    // From the client.
    tcp::Reassembly reassembly_;
    uint64_t received_ = 0;
    std::optional<uint64_t> fin_at_;
    bool has_fin_ = false;
    std::string inbox_;  // From request_at_ on.
    unsigned pieces_ = 0;
    uint64_t settled_ = 0;    // What may be acknowledged,
    uint64_t announced_ = 0;  // and what has been.
    bool owes_ack_ = false;
    Seq client_time_;

    // To the client.
    uint64_t acked_ = 0;
    uint64_t sent_ = 0;
    uint32_t client_window_ = 0;
    uint16_t path_mss_ = UINT16_MAX;
    Stamps stamps_;
    // Bytes from own_at_ on that this repeats itself: a head, and what came with it.
    ByteQueue own_;
    uint64_t own_at_ = 0;
    std::optional<uint64_t> own_fin_at_;
    Time repeat_at_ = never;
    uint8_t repeats_ = 0;

    // The present exchange.
    uint64_t request_at_ = 0;
    size_t request_size_ = 0;
    http::HeadReader reader_;  // The request's head, and then the response's.
    ByteQueue gathered_;       // What has come after the response's head, before that is judged.
    uint64_t response_at_ = 0;
    std::optional<Response> response_;
    bool is_protected_ = false;
    bool may_be_repeat_ = false;  // The last server may have acted on the next request.
    Time begun_at_{};
    std::optional<Sample> next_sample_;

    // Its record.
    bool is_saving_ = false;
    bool saves_again_ = false;
    bool saves_response_ = false;
    bool awaits_record_ = false;
    bool has_record_ = false;  // Another server could find where this exchange ends.
    bool is_saved_ = false;
    bool is_enrolled_ = false;
    uint64_t saving_up_to_ = 0;
    Time keep_at_ = never;
    Time enrol_at_ = never;

    std::optional<Backend> backend_;
    uint64_t head_end_ = 0;      // In the backend's stream.
    int64_t shift_ = 0;          // From there to the client's.
    uint64_t own_acked_ = 0;     // What the kernel has been told ahead of the client.
    uint64_t written_from_ = 0;  // While transparent: the client's position at the backend's zero.
    bool is_resumed_ = false;    // The backend has been asked for the rest of a response.
    bool awaits_sample_ = false;
    std::string sample_bytes_;
    uint8_t attempts_ = 0;
    Time backend_at_ = never;
};

}  // namespace pawl::trods
