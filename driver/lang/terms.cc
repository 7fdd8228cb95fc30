#include "driver/lang/terms.hh"

#include <click/config.h>
#include <click/args.hh>

#include <algorithm>

#include "driver/lang/limits.hh"

namespace pawl::driver {
namespace {

int parse_port_number(Lexer& lexer) {
    int number = 0;
    if (!BoundedIntArg(size_t{0}, limits::ports - 1)
             .parse(std::string(lexer.peek().text), number)) {
        lexer.fail_expecting("a port number below " + std::to_string(limits::ports));
    }
    lexer.next();
    return number;
}

size_t count_ports(const std::vector<Term>& terms, bool is_output) {
    size_t count = 0;
    for (const Term& term : terms)
        count += std::max<size_t>(term.ports[is_output].numbers.size(), 1);
    return count;
}

size_t count_open(const std::vector<Term>& terms, bool is_output) {
    return std::ranges::count_if(terms,
                                 [&](const Term& t) { return t.ports[is_output].open_ended; });
}

// One side's ports in order, with an open-ended list stretched until there are `wanted`.
std::vector<Endpoint> list_ports(const std::vector<Term>& terms, bool is_output, size_t wanted) {
    const size_t written = count_ports(terms, is_output);
    std::vector<Endpoint> ports;
    for (const Term& term : terms) {
        const int node = term.node[is_output];
        const PortList& list = term.ports[is_output];
        for (const int number : list.numbers) ports.push_back({node, number});
        if (list.numbers.empty()) ports.push_back({node, 0});
        for (size_t n = written; list.open_ended && n < wanted; ++n) {
            ports.push_back({node, ports.back().port + 1});
        }
    }
    return ports;
}

// With "=>", a lone element without ports takes as many as the other side has.
void open_if_bare(std::vector<Term>& terms, bool is_output, size_t other_side) {
    PortList& list = terms.front().ports[is_output];
    if (terms.size() == 1 && list.numbers.empty() && other_side > 1) list.open_ended = true;
}

}  // namespace

PortList parse_ports(Lexer& lexer) {
    PortList list;
    if (!lexer.accept("[")) return list;
    do {
        list.open_ended = lexer.peek().is("]");
        if (list.open_ended) break;
        const int first = parse_port_number(lexer);
        const int last = lexer.accept("-") ? parse_port_number(lexer) : first;
        if (last < first) lexer.fail("a range of ports must rise");
        for (int port = first; port <= last; ++port) list.numbers.push_back(port);
        if (list.numbers.size() > limits::ports) lexer.fail("too many ports in one list");
    } while (lexer.accept(","));
    lexer.expect("]");
    if (list.numbers.empty()) list.numbers.push_back(0);
    return list;
}

void connect_terms(std::vector<Term> left, std::vector<Term> right, bool many_to_many,
                   const Lexer& lexer, std::vector<Connection>& connections) {
    const size_t outputs = count_ports(left, true);
    const size_t inputs = count_ports(right, false);
    if (count_open(left, true) + count_open(right, false) > 1) {
        lexer.fail("a connection may have only one open-ended port list");
    }
    if (many_to_many) {
        open_if_bare(left, true, inputs);
        open_if_bare(right, false, outputs);
    }
    const auto from = list_ports(left, true, inputs);
    const auto to = list_ports(right, false, outputs);
    if ((outputs > 1 || count_open(left, true)) && (inputs > 1 || count_open(right, false))) {
        if (!many_to_many) lexer.fail("connecting many ports to many needs '=>'");
        if (from.size() != to.size()) {
            lexer.fail("cannot connect " + std::to_string(from.size()) + " outputs to " +
                       std::to_string(to.size()) + " inputs");
        }
    }
    for (size_t i = 0; i < std::max(from.size(), to.size()); ++i) {
        connections.push_back({from[i % from.size()], to[i % to.size()]});
    }
}

}  // namespace pawl::driver
