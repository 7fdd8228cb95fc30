#include "lib/trods/recoveries.hh"

#include "lib/http/head_reader.hh"
#include "lib/trods/exchange.hh"
#include "lib/trods/probe.hh"

namespace pawl::trods {
namespace {

constexpr Duration expiry_interval = 25ms;
constexpr Duration probe_interval = 200ms;
// For a handover, or for the repeat of a first request that a later segment has overtaken.
constexpr Duration refusal_delay = 2s;
constexpr Duration max_pending = 10s;

// Whether the client holds bytes past this place, beyond a gap.
bool holds_more_than(const TcpHeader& header, uint64_t left) {
    return std::ranges::any_of(header.sacks(), [&](const SeqRange& block) {
        return block.end > header.acknowledgment && block.end - header.acknowledgment > left;
    });
}

// How much the client lacks of the record's response, with its FIN.
uint64_t left_of(const Record& record, const TcpHeader& header) {
    if (!record.response) return 0;
    return record.response->size_with_fin() - record.place_of(header.acknowledgment).value_or(0);
}

}  // namespace

Recoveries::Pending* Recoveries::open(const Flow& flow) {
    if (pending_.size() >= context_.settings.max_recoveries && !has(flow)) {
        ++context_.counters.recovery_drops;
        return nullptr;
    }
    return &pending_.try_emplace(flow.key(), Pending{flow, context_.now}).first->second;
}

void Recoveries::adopt(Record record) {
    Pending* pending = open(record.flow);
    if (pending == nullptr) return;
    const auto& known = pending->adopted;
    if (known &&
        std::pair(known->response_start, known->acked) >=
            std::pair(record.response_start, record.acked) &&
        known->response.has_value() >= record.response.has_value()) {
        return;
    }
    context_.counters.adopted += !known;
    pending->adopted = std::move(record);
    if (const auto chosen = choose(*pending)) probe(*pending, *chosen);
}

std::optional<Recoveries::Recovered> Recoveries::receive(const Flow& flow, const TcpHeader& header,
                                                         Bytes payload) {
    if (header.has(TcpHeader::rst)) {
        drop(flow);
        return std::nullopt;
    }
    Pending* pending = open(flow);
    if (pending == nullptr) return std::nullopt;
    const bool is_answer = payload.empty() && pending->probed_at != never;
    pending->latest = header;
    if (is_answer || !payload.empty() || header.has(TcpHeader::fin)) {
        pending->refuse_at = std::min(pending->refuse_at, context_.now + refusal_delay);
    }
    if (!payload.empty() && (!pending->request || header.sequence <= pending->request->sequence)) {
        pending->request = header;
        pending->payload = Slice::copy_of(payload.first(std::min(payload.size(), max_request)));
    }

    std::optional<Record> record = choose(*pending);
    if (!record) return std::nullopt;
    if (!is_answer) {
        if (pending->probed_at == never) probe(*pending, *record);
        return std::nullopt;
    }
    std::optional<Recovered> recovered;
    if (holds_more_than(header, left_of(*record, header))) {
        // Another response has begun, and its first segment was lost.
        refuse(*pending);
    } else {
        recovered = {std::move(*record), header, pending->request, std::move(pending->payload)};
    }
    drop(flow);
    return recovered;
}

void Recoveries::looked_up(const Flow& flow, std::optional<Record> record) {
    const auto found = pending_.find(flow.key());
    if (found == pending_.end()) return;
    Pending& pending = found->second;
    pending.store = Store::answered;
    pending.stored = std::move(record);
    if (const auto chosen = choose(pending)) probe(pending, *chosen);
}

std::vector<Record> Recoveries::drop_if(const std::function<bool(const Flow&)>& condition) {
    std::vector<Record> records;
    std::erase_if(pending_, [&](const auto& each) {
        const Pending& pending = each.second;
        const bool goes = condition(pending.flow);
        if (goes && pending.adopted) records.push_back(*pending.adopted);
        return goes;
    });
    return records;
}

// The first request is known by its number, which the initial one or the timestamp is keyed with.
std::optional<Record> Recoveries::from_numbers(const Pending& pending) const {
    if (!pending.request || !pending.latest) return std::nullopt;
    const TcpHeader& latest = *pending.latest;
    const Seq client_start = pending.request->sequence - 1;
    const auto origin =
        context_.numbers.origin(pending.flow, client_start, latest.acknowledgment, context_.wall);
    Record record{pending.flow,     origin.terms, origin.server_start,
                  client_start + 1, {},           origin.server_start + 1};
    record.terms.timestamps = latest.timestamps.has_value();
    if (latest.acknowledgment == record.response_start) return record;
    if (!latest.timestamps || !context_.settings.uses_timestamps()) return std::nullopt;

    const Stamps::Mark mark = Stamps::mark_in(latest.timestamps->echo);
    http::HeadReader reader;
    const std::string_view text = as_text(pending.payload.bytes());
    record.request = text.substr(0, reader.read(text, max_request));
    if (mark.head_size == 0 || !reader.complete()) return std::nullopt;
    const auto request = http::RequestHead::parse(reader.text());
    const ObjectTable::Object* object =
        is_repeatable(request) ? context_.objects.find(request.path) : nullptr;
    if (object == nullptr || is_private(request, context_.settings.private_paths) ||
        mark.tag != context_.numbers.tag(pending.flow, origin.server_start, object->content,
                                         mark.head_size)) {
        return std::nullopt;
    }
    record.response = {.head_size = static_cast<uint32_t>(mark.head_size),
                       .length = object->size,
                       .version = {object->size, object->content},
                       .closes = !request.persists()};
    // The last server's web server may have chosen to close.
    record.response->closes |=
        latest.acknowledgment == record.response_start + record.response->size() + 1;
    return record.place_of(latest.acknowledgment) ? std::optional(record) : std::nullopt;
}

std::optional<Record> Recoveries::choose(Pending& pending) {
    std::optional<Record> record = best_record(pending);
    const bool is_under_way = record && record->response &&
                              (pending.latest ? left_of(*record, *pending.latest) > 0
                                              : record->acked < record->response->size());
    if (is_under_way || context_.keeper.holds_only_lease(pending.flow)) return record;
    // The last server may yet begin a response, so memcached and the client are asked again later.
    if (pending.store == Store::answered) pending.store = Store::unasked;
    pending.probed_at = never;
    return std::nullopt;
}

std::optional<Record> Recoveries::best_record(Pending& pending) {
    if (!pending.latest) return pending.adopted;
    const TcpHeader& latest = *pending.latest;
    std::optional<Record> own = from_numbers(pending);
    const auto fits = [&](const std::optional<Record>& record) {
        if (!record || !record->fits(latest, {}) ||
            (own && own->server_start != record->server_start))
            return false;
        if (!pending.request) return true;
        TcpHeader request = *pending.request;
        request.acknowledgment = latest.acknowledgment;
        return record->fits(request, pending.payload.bytes());
    };
    // In mid-response, no later record can exist.
    if (fits(pending.adopted) && left_of(*pending.adopted, latest) > 1) return pending.adopted;
    if (own && own->response && left_of(*own, latest) > 1) return own;
    if (pending.store == Store::unasked)
        pending.store = look_up_(pending.flow) ? Store::asked : Store::answered;
    if (pending.store == Store::asked) return std::nullopt;

    // The one that has come furthest.
    const auto progress = [](const Record& record) {
        return std::tuple(record.request_start, record.response.has_value(), record.request.size());
    };
    std::optional<Record> best = own;
    for (const std::optional<Record>* record : {&pending.stored, &pending.adopted}) {
        if (fits(*record) && (!best || progress(**record) >= progress(*best))) best = *record;
    }
    return best;
}

void Recoveries::probe(Pending& pending, const Record& record) {
    pending.probed_at = context_.now;
    std::optional<TcpHeader::Timestamps> timestamps;
    if (record.terms.timestamps) timestamps = {record.stamp, Seq()};
    if (pending.latest && pending.latest->timestamps) {
        timestamps = {pending.latest->timestamps->echo, pending.latest->timestamps->value};
    }
    const Seq acked =
        pending.latest ? pending.latest->acknowledgment : record.response_start + record.acked;
    send_probe(context_.wire, pending.flow, acked, record.request_start, timestamps);
}

void Recoveries::refuse(const Pending& pending) {
    if (!pending.latest) return;
    ++context_.counters.recoveries_refused;
    const Flow& flow = pending.flow;
    context_.wire.send_reset(flow, pending.latest->acknowledgment);
}

void Recoveries::expire() {
    if (context_.now < expire_at_) return;
    expire_at_ = context_.now + expiry_interval;
    for (auto next = pending_.begin(); next != pending_.end();) {
        Pending& pending = next->second;
        const std::optional<Record> record = choose(pending);
        const bool is_hopeless = !record && context_.now >= pending.refuse_at &&
                                 context_.keeper.holds_lease(pending.flow);
        if (is_hopeless) refuse(pending);
        if (record &&
            (pending.probed_at == never || context_.now - pending.probed_at >= probe_interval))
            probe(pending, *record);
        const bool is_old = context_.now - pending.since > max_pending;
        next = is_hopeless || is_old ? pending_.erase(next) : std::next(next);
    }
}

}  // namespace pawl::trods
