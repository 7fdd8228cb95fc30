#include "driver/runtime/wiring.hh"

#include <algorithm>

namespace pawl::driver {
namespace {

const char* side_name(bool is_output) {
    return is_output ? "output" : "input";
}

}  // namespace

String describe(const Element& element) {
    return element.landmark() + ": " + element.declaration();
}

String Wiring::port_name(bool is_output, Endpoint at) const {
    return ErrorHandler::xformat("%s %s %d", is_push(is_output, at) ? "push" : "pull",
                                 side_name(is_output), at.port);
}

template <typename Visit>
void Wiring::for_each_port(Visit visit) {
    for (int element = 0; element < elements_.size(); ++element) {
        for (const bool is_output : {false, true}) {
            for (int i = 0; i < port_count(is_output, element); ++i) {
                visit(is_output, Endpoint{element, i});
            }
        }
    }
}

bool Wiring::count_ports(ErrorHandler* errh) {
    const auto attach = [this](bool is_output, Endpoint at, Endpoint peer) {
        auto& side = ports_[at.element][is_output];
        side.resize(std::max<size_t>(side.size(), at.port + 1));
        side[at.port].peers.push_back(peer);
    };
    for (const auto& [from, to] : connections_) {
        attach(true, from, to);
        attach(false, to, from);
    }
    const int errors_before = errh->nerrors();
    for (const Element* element : elements_) {
        const int index = element->eindex();
        const std::array used = {port_count(false, index), port_count(true, index)};
        const std::array allowed = allowed_ports(*element, used);
        for (const bool is_output : {false, true}) {
            if (used[is_output] > allowed[is_output]) {
                errh->error("%s: has no %s %d", describe(*element).c_str(), side_name(is_output),
                            used[is_output] - 1);
            }
            ports_[index][is_output].resize(allowed[is_output]);
        }
    }
    return errh->nerrors() == errors_before;
}

bool Wiring::assign_directions(ErrorHandler* errh) {
    const int errors_before = errh->nerrors();
    const auto declared = [this](bool is_output, Endpoint at) {
        return declared_direction(*elements_[at.element], is_output, at.port);
    };
    for_each_port([&](bool is_output, Endpoint at) {
        port(is_output, at).direction = declared(is_output, at);
    });
    for_each_port([&](bool is_output, Endpoint at) {
        // One conflict is enough: the same one would be met again from its other end.
        if (declared(is_output, at) != Direction::agnostic && errh->nerrors() == errors_before) {
            spread_direction(is_output, at, errh);
        }
    });
    if (errh->nerrors() != errors_before) return false;
    for_each_port([&](bool is_output, Endpoint at) { check_use(is_output, at, errh); });
    return errh->nerrors() == errors_before;
}

// Gives a port's direction to every agnostic port that it reaches, along connections and
// through elements.
void Wiring::spread_direction(bool is_output, Endpoint start, ErrorHandler* errh) {
    const Direction direction = port(is_output, start).direction;
    for (std::vector work = {std::pair(is_output, start)}; !work.empty();) {
        const auto [side, at] = work.back();
        work.pop_back();
        const Element& element = *elements_[at.element];
        std::vector<Endpoint> bound = peers(side, at);
        if (declared_direction(element, side, at.port) == Direction::agnostic) {
            for (const int other : flow_through(element, side, at.port)) {
                if (declared_direction(element, !side, other) != Direction::agnostic) continue;
                bound.push_back({at.element, other});
            }
        }
        for (const Endpoint next : bound) {
            Direction& theirs = port(!side, next).direction;
            if (theirs == Direction::agnostic) {
                theirs = direction;
                work.emplace_back(!side, next);
            } else if (theirs != direction) {
                const char* remedy = side == is_push(side, at) ? "a Queue" : "an Unqueue";
                errh->error("%s: %s is connected to %s of %<%p{element}%>; put %s between them",
                            describe(element).c_str(), port_name(side, at).c_str(),
                            port_name(!side, next).c_str(), elements_[next.element], remedy);
                return;
            }
        }
    }
}

void Wiring::check_use(bool is_output, Endpoint at, ErrorHandler* errh) const {
    const size_t uses = peers(is_output, at).size();
    const bool makes_the_calls = is_output == is_push(is_output, at);
    if (uses == 1 || (uses > 1 && !makes_the_calls)) return;
    errh->error("%s: %s is %s", describe(*elements_[at.element]).c_str(),
                port_name(is_output, at).c_str(),
                uses ? "connected more than once" : "not connected");
}

}  // namespace pawl::driver
