#pragma once

#include "driver/lang/pipeline.hh"
#include "driver/runtime/port_codes.hh"

namespace pawl::driver {

// "FILE:LINE: NAME :: CLASS", which starts every message about an element.
String describe(const Element& element);

// Checks connections against what the elements allow, and settles which push and which pull.
class Wiring {
  public:
    Wiring(const Vector<Element*>& elements, const std::vector<Connection>& connections)
        : elements_(elements), connections_(connections), ports_(elements.size()) {}

    // The two steps, in order. The elements must have their ports before the second.
    bool count_ports(ErrorHandler* errh);
    bool assign_directions(ErrorHandler* errh);

    int port_count(bool is_output, int element) const {
        return static_cast<int>(ports_[element][is_output].size());
    }
    bool is_push(bool is_output, Endpoint at) const {
        return port(is_output, at).direction != Direction::pull;
    }
    const std::vector<Endpoint>& peers(bool is_output, Endpoint at) const {
        return port(is_output, at).peers;
    }

  private:
    struct Port {
        std::vector<Endpoint> peers;
        Direction direction = Direction::agnostic;
    };

    const Port& port(bool is_output, Endpoint at) const {
        return ports_[at.element][is_output][at.port];
    }
    Port& port(bool is_output, Endpoint at) { return ports_[at.element][is_output][at.port]; }
    template <typename Visit>
    void for_each_port(Visit visit);
    void spread_direction(bool is_output, Endpoint start, ErrorHandler* errh);
    void check_use(bool is_output, Endpoint at, ErrorHandler* errh) const;
    String port_name(bool is_output, Endpoint at) const;

    const Vector<Element*>& elements_;
    const std::vector<Connection>& connections_;
    std::vector<std::array<std::vector<Port>, 2>> ports_;  // By element, side and port.
};

}  // namespace pawl::driver
