#include "lib/acceltcp/light_table.hh"

namespace pawl::acceltcp {
namespace {

constexpr size_t max_buffered = 64 << 20;

}  // namespace

const std::vector<LightTable::Id>& LightTable::begin() {
    due_.clear();
    fine_.expire(context_.now, due_);
    coarse_.expire(context_.now, due_);
    // A node that joined may have a timer on the other wheel.
    std::ranges::sort(due_);
    return due_;
}

bool LightTable::has_room_to_open(size_t bytes) const {
    return open_count() < limit_ && buffered_ + bytes <= max_buffered;
}

bool LightTable::has_room_to_wait() const {
    return flows_.size() - open_count() < context_.config.max_time_wait;
}

LightTable::Id LightTable::add(LightFlow flow) {
    const Id id = flows_.create();
    LightFlow& added = flows_[id] = std::move(flow);
    index_.insert(added.flow(), id);
    settle(id, added);
    return id;
}

void LightTable::erase(Id id) {
    const LightFlow& flow = std::as_const(flows_)[id];
    leave(id, flow);
    index_.erase(flow.flow(), id);
    flows_.erase(id);
}

void LightTable::leave(Id id, const LightFlow& flow) {
    fine_.remove(id, flow.deadline);
    coarse_.remove(id, flow.deadline);
    --census_[static_cast<size_t>(flow.state())];
    buffered_ -= flow.buffered();
}

void LightTable::settle(Id id, LightFlow& flow) {
    const bool is_closed = flow.state() == tcp::State::closed;
    // No further than the wheels reach. It is then timed again.
    if (is_closed) flow.deadline = std::min(flow.cookie_until, context_.now + tcp::max_rto);
    // The census does not have this one yet.
    const size_t waiting = count(tcp::State::closed) + count(tcp::State::time_wait);
    const bool overflows = flow.is_waiting() && waiting >= context_.config.max_time_wait;
    if (overflows || (is_closed && flow.deadline <= context_.now)) {
        context_.counters.time_wait_overflows += overflows;
        index_.erase(flow.flow(), id);
        return flows_.erase(id);
    }
    // The deadline itself is rounded, so that the moment does not depend on the wheel.
    flow.deadline = fine_.round_up(std::max(flow.deadline, context_.now + 1us));
    if (!fine_.reaches(flow.deadline)) flow.deadline = coarse_.round_up(flow.deadline);
    enter(id, flow);
}

void LightTable::enter(Id id, const LightFlow& flow) {
    (fine_.reaches(flow.deadline) ? fine_ : coarse_).add(id, flow.deadline);
    ++census_[static_cast<size_t>(flow.state())];
    buffered_ += flow.buffered();
}

void LightTable::Loader::read_shape(Reader& in, uint64_t seed) {
    table_.index_ = FlowTable(seed);
    table_.index_.reserve(table_.context_.config.plausible_flows(flows_.read_shape(in).objects));
    table_.begin();
}

void LightTable::Loader::read_flow(Reader& in,
                                   const std::function<void(const LightFlow&)>& inspect) {
    flows_.read_object(in, [&](Id id, LightFlow& flow) {
        in(flow);
        const BitmapWheel& wheel =
            table_.fine_.reaches(flow.deadline) ? table_.fine_ : table_.coarse_;
        if (!flow.is_sound() || flow.deadline <= table_.context_.now ||
            !wheel.reaches(flow.deadline) || wheel.round_up(flow.deadline) != flow.deadline ||
            table_.find(flow.flow())) {
            throw DecodeError("a light flow's state is impossible");
        }
        inspect(flow);
        table_.index_.insert(flow.flow(), id);
        table_.enter(id, flow);
    });
}

}  // namespace pawl::acceltcp
