#include "driver/lang/scope.hh"

#include <span>

namespace pawl::driver {
namespace {

constexpr const char* boundary_names[] = {"input", "output"};

// Whether a part between slashes is all digits, and would read as an element's position.
bool has_numeric_part(const std::string& name) {
    const std::string parts = name + '/';
    for (size_t at = 0; at < parts.size(); at = parts.find('/', at) + 1) {
        if (parts[parts.find_first_not_of("0123456789", at)] == '/') return true;
    }
    return false;
}

}  // namespace

Scope::Scope(Body& body, const Scope* parent) : body_(body), parent_(parent) {
    body_.depth = parent ? parent->body_.depth + 1 : 0;
}

const ElementClass* Scope::find_class(const std::string& name) const {
    if (const auto found = classes_.find(name); found != classes_.end()) return found->second;
    return parent_ ? parent_->find_class(name) : nullptr;
}

void Scope::claim_variable(const std::string& variable, const Lexer& lexer) {
    if (!variables_.insert(variable).second) lexer.fail(variable + " is defined twice");
}

int Scope::add_node(Node node) {
    body_.nodes.push_back(std::move(node));
    return static_cast<int>(body_.nodes.size()) - 1;
}

int Scope::declare(const Mention& mention) {
    const auto fail = [&](const std::string& cause) {
        throw PipelineError(mention.landmark, "'" + mention.name + "' " + cause);
    };
    if (mention.named_class) fail("is a class, so it cannot name an element");
    if (has_numeric_part(mention.name)) fail("cannot name an element: it is a number");
    if (const auto earlier = elements_.find(mention.name); earlier != elements_.end()) {
        const Node& node = body_.nodes[earlier->second];
        fail(node.type ? "is declared twice, first at " + node.landmark
                       : "is a reserved name here");
    }
    return elements_[mention.name] =
               add_node({mention.name, mention.declared, mention.configuration.value_or(""),
                         mention.landmark});
}

Term Scope::resolve(const Mention& mention) {
    if (mention.is_group) return mention.term;
    int node = 0;
    if (mention.declared) {
        node = declare(mention);
    } else if (mention.named_class) {
        node = add_node({mention.name, mention.named_class, mention.configuration.value_or(""),
                         mention.landmark});
        anonymous_.push_back(node);
    } else if (const auto found = elements_.find(mention.name); found == elements_.end()) {
        throw PipelineError(mention.landmark,
                            (mention.configuration ? "unknown element class '"
                                                   : "unknown element or element class '") +
                                mention.name + "'");
    } else if (mention.configuration) {
        throw PipelineError(mention.landmark,
                            "'" + mention.name + "' is configured where it is declared, not here");
    } else {
        node = found->second;
    }
    return {{node, node}, mention.term.ports};
}

void Scope::name_anonymous_elements() {
    const int first_element = parent_ ? 2 : 0;
    for (const int node : anonymous_) {
        const std::string stem = body_.nodes[node].name + '@';
        int number = node - first_element + 1;
        while (!elements_.emplace(stem + std::to_string(number), node).second) ++number;
        body_.nodes[node].name = stem + std::to_string(number);
    }
}

Scope::Boundary Scope::open_boundary() {
    Boundary boundary{{}, {}, body_.connections.size()};
    for (const bool is_output : {false, true}) {
        int& meaning = elements_.emplace(boundary_names[is_output], -1).first->second;
        boundary.hidden[is_output] = meaning;
        meaning = boundary.nodes[is_output] = add_node({});
    }
    return boundary;
}

Scope::Boundary Scope::open_group() {
    add_node({});  // In Click a group uses up three of the numbers that name anonymous elements.
    return open_boundary();
}

int Scope::count_ports(const Boundary& boundary, bool is_output,
                       const std::string& landmark) const {
    const std::string name = boundary_names[is_output];
    const int node = boundary.nodes[is_output];
    std::set<int> used;
    for (const auto& [from, to] : std::span(body_.connections).subspan(boundary.first_connection)) {
        if ((is_output ? from : to).element == node) {
            throw PipelineError(landmark, "'" + name + "' is on the wrong side of an arrow");
        }
        if (const Endpoint end = is_output ? to : from; end.element == node) used.insert(end.port);
    }
    const int count = static_cast<int>(used.size());
    for (int port = 0; port < count; ++port) {
        if (used.contains(port)) continue;
        throw PipelineError(landmark, name + " " + std::to_string(port) + " is not used");
    }
    return count;
}

std::array<int, 2> Scope::close_boundary(const Boundary& boundary, const std::string& landmark) {
    for (const bool is_output : {false, true}) {
        elements_.erase(boundary_names[is_output]);
        const int hidden = boundary.hidden[is_output];
        if (hidden >= 0) elements_[boundary_names[is_output]] = hidden;
    }
    return {count_ports(boundary, false, landmark), count_ports(boundary, true, landmark)};
}

}  // namespace pawl::driver
