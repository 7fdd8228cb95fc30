#include "lib/tcp/stack_loader.hh"

namespace pawl::tcp {

void Stack::Loader::read_shared(Reader& in) {
    stack_.shared_fields(in);
    const Context& context = stack_.context_;
    const std::array times = {Time(), context.takeover.log_end, context.takeover.at, context.now};
    if (!std::ranges::is_sorted(times) || context.now == never || !context.crowd.is_sound()) {
        throw DecodeError("the stack's state is impossible");
    }
    stack_.flows_ = FlowTable(stack_.secret_.hash(Secret::Use::flow_table, {}));
    stack_.timers_.expire(stack_.context_.now);
}

void Stack::Loader::read_head(Reader& in) {
    read_shared(in);
    // A cookie does not say which scale we offered with it.
    if (in.read<uint8_t>() != window_scale(stack_.context_.config)) stack_.cookies_until_ = {};
    const SlabShape shape = slots_.read_shape(in);
    stack_.flows_.reserve(stack_.context_.config.plausible_flows(shape.objects));
    stack_.timers_.reserve(shape.id_limit);
    stack_.resumption_.reserve(shape.id_limit);
}

void Stack::Loader::read_connection(Reader& in) {
    slots_.read_object(in, [&](Id id, Slot& slot) { restore(in, id, slot); });
}

void Stack::Loader::read_version_1(Reader& in) {
    read_shared(in);
    slots_.read_whole(in, [&](Id id, Slot& slot) { restore(in, id, slot); });
    // It does not say which connections a takeover has yet to resume, so all of them are.
    stack_.begin(stack_.context_.now);
    if (stack_.resumption_.running()) stack_.take_over();
}

void Stack::Loader::restore(Reader& in, Id id, Slot& slot) {
    in(slot);
    Connection& connection = slot.connection;
    if (in.version() == 1) connection.upgrade_from_version_1(stack_.context_.config);
    if (!connection.is_sound() || (slot.awaits_accept && slot.owner != nobody)) {
        throw DecodeError("a connection's state is impossible");
    }
    if (connection.state() != State::closed && stack_.find(connection.flow())) {
        throw DecodeError("two connections have one flow");
    }
    ++stack_.census_[static_cast<size_t>(State::closed)];
    stack_.account(id);
    stack_.schedule(id, connection);
    inspect_(id);
}

}  // namespace pawl::tcp
