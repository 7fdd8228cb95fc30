// Expands a parsed program into plain elements and the connections between them.
#include "driver/lang/pipeline.hh"

#include <click/config.h>
#include <click/confparse.hh>

#include <algorithm>
#include <set>

#include "driver/lang/limits.hh"
#include "driver/lang/parser.hh"
#include "driver/lang/source.hh"
#include "driver/lang/variables.hh"

namespace pawl::driver {
namespace {

using PortCounts = std::array<int, 2>;

// The values of a body's parameters, if the arguments fit them. Only __REST__ is optional.
std::optional<Variables> match_arguments(const Body& body, const Vector<String>& arguments) {
    Variables values;
    int next = 0;
    for (const Parameter& parameter : body.parameters) {
        if (!parameter.keyword.empty()) break;
        if (next == arguments.size()) return std::nullopt;
        values[parameter.variable] = arguments[next++].str();
    }
    Vector<String> rest;
    for (; next < arguments.size(); ++next) {
        String keyword, value;
        const bool named =
            cp_keyword(arguments[next], &keyword, &value) && keyword != Parameter::rest;
        const auto found = std::ranges::find(body.parameters, keyword.str(), &Parameter::keyword);
        if (named && found != body.parameters.end()) {
            values[found->variable] = value.str();
        } else {
            rest.push_back(arguments[next]);
        }
    }
    if (!body.parameters.empty() && body.parameters.back().keyword == Parameter::rest) {
        values[body.parameters.back().variable] = cp_unargvec(rest).str();
    } else if (!rest.empty()) {
        return std::nullopt;
    }
    if (values.size() != body.parameters.size()) return std::nullopt;
    return values;
}

std::string signature(const Vector<String>& arguments, PortCounts ports) {
    return "(" + cp_unargvec(arguments).str() + ") with " + std::to_string(ports[0]) +
           " input(s) and " + std::to_string(ports[1]) + " output(s)";
}

std::string explain_mismatch(const Node& node, const Vector<String>& arguments, PortCounts ports) {
    std::string text = node.name + (node.type->name.empty() ? "" : " :: " + node.type->name) +
                       ": no definition takes " + signature(arguments, ports);
    for (const ElementClass* type = node.type; type; type = type->extended) {
        for (const Body& body : type->overloads) {
            Vector<String> parameters;
            for (const auto& [keyword, variable] : body.parameters) {
                parameters.push_back(String(keyword) + (keyword.empty() ? "$" : " $") +
                                     String(variable));
            }
            text += "\n" + body.landmark + ": this one takes " + signature(parameters, body.ports);
        }
    }
    return text;
}

class Flattener {
  public:
    Pipeline run(const Program& program, const Variables& overrides) {
        Environment globals(budget_);
        for (const auto& [name, value] : program.top.definitions) globals.define(name, value);
        for (const auto& [name, value] : overrides) globals.define(name, value);
        instantiate(program.top, "", globals, 0);

        Pipeline pipeline;
        for (const auto& [name, value] : overrides) {
            if (!globals.was_read(name)) pipeline.unused_overrides.push_back(name);
        }
        std::vector<int> numbers(nodes_.size(), -1);
        for (size_t i = 0; i < nodes_.size(); ++i) {
            const Node& node = nodes_[i];
            if (!node.type) continue;
            numbers[i] = static_cast<int>(pipeline.elements.size());
            pipeline.elements.push_back(
                {node.name, node.type->make, node.configuration, node.landmark});
        }
        for (const auto& entry : links_) {
            const Endpoint from = entry.first;
            if (numbers[from.element] < 0) continue;
            for (const Endpoint to : destinations(from)) {
                pipeline.connections.push_back(
                    {{numbers[from.element], from.port}, {numbers[to.element], to.port}});
            }
        }
        return pipeline;
    }

  private:
    // Copies a body's nodes and connections, and returns where its nodes start.
    int instantiate(const Body& body, const std::string& prefix, const Environment& variables,
                    size_t depth) {
        const int base = static_cast<int>(nodes_.size());
        for (const Node& node : body.nodes) add_node(node, prefix, variables, body);

        std::vector<PortCounts> ports(body.nodes.size());
        for (const auto& [from, to] : body.connections) {
            ports[to.element][0] = std::max(ports[to.element][0], to.port + 1);
            ports[from.element][1] = std::max(ports[from.element][1], from.port + 1);
        }
        std::vector<std::array<int, 2>> ends;  // The nodes that take its input and give its output.
        for (size_t i = 0; i < body.nodes.size(); ++i) {
            ends.push_back(expand(base + static_cast<int>(i), ports[i], variables, depth));
        }
        for (const auto& [from, to] : body.connections) {
            links_[{ends[from.element][1], from.port}].push_back({ends[to.element][0], to.port});
            count_connection(nodes_[base + from.element].landmark);
        }
        return base;
    }

    void add_node(Node node, const std::string& prefix, const Environment& variables,
                  const Body& body) {
        if (node.landmark.empty()) node.landmark = body.landmark;
        if (nodes_.size() == limits::elements) {
            throw PipelineError(node.landmark,
                                "more than " + std::to_string(limits::elements) + " elements");
        }
        node.name = expand_text(prefix + node.name, node, variables);  // Charges it to the budget.
        node.configuration = expand_text(node.configuration, node, variables);
        if (node.type && !names_.insert(node.name).second) {
            throw PipelineError(node.landmark, "'" + node.name + "' is declared twice");
        }
        nodes_.push_back(std::move(node));
    }

    static std::string expand_text(const std::string& text, const Node& node,
                                   const Environment& variables) {
        try {
            return variables.expand(text);
        } catch (const std::length_error& problem) {
            throw PipelineError(node.landmark, problem.what());
        }
    }

    // Replaces a compound element with the first of its definitions that fits.
    std::array<int, 2> expand(int index, PortCounts ports, const Environment& variables,
                              size_t depth) {
        if (!nodes_[index].type || nodes_[index].type->make) return {index, index};
        const Node node = nodes_[index];
        if (depth == limits::nesting) {
            throw PipelineError(node.landmark,
                                "nested more than " + std::to_string(limits::nesting) + " deep");
        }
        Vector<String> arguments;
        cp_argvec(node.configuration, arguments);
        for (const ElementClass* type = node.type; type; type = type->extended) {
            nodes_[index].type = type->make ? type : nullptr;
            if (type->make) return {index, index};
            for (const Body& body : type->overloads) {
                const auto values = match_arguments(body, arguments);
                if (!values || body.ports != ports) continue;
                Environment inner(variables, body.depth);
                for (const auto& [name, value] : *values) inner.define(name, value);
                for (const auto& [name, value] : body.definitions) {
                    inner.define(name, expand_text(value, node, inner));
                }
                const int base = instantiate(body, node.name + '/', inner, depth + 1);
                return {base + Body::input, base + Body::output};
            }
        }
        throw PipelineError(node.landmark, explain_mismatch(node, arguments, ports));
    }

    // The elements' inputs that an output reaches through any number of junctions.
    std::vector<Endpoint> destinations(Endpoint start) {
        const std::string& landmark = nodes_[start.element].landmark;
        std::set<Endpoint> seen;
        std::vector<Endpoint> found;
        for (std::vector<Endpoint> work = {start}; !work.empty();) {
            const auto links = links_.find(work.back());
            work.pop_back();
            if (links == links_.end()) {
                throw PipelineError(landmark, nodes_[start.element].name +
                                                  ": leads to a port of a group that goes nowhere");
            }
            for (const Endpoint to : links->second) {
                count_connection(landmark);
                if (seen.insert(to).second) (nodes_[to.element].type ? found : work).push_back(to);
            }
        }
        return found;
    }

    void count_connection(const std::string& landmark) {
        if (++connections_ > limits::connections)
            throw PipelineError(landmark, "too many connections");
    }

    std::vector<Node> nodes_;
    std::map<Endpoint, std::vector<Endpoint>> links_;  // From each output.
    std::set<std::string> names_;
    size_t connections_ = 0;
    size_t budget_ = limits::expanded_bytes;
};

}  // namespace

Pipeline compile(const std::string& text, const std::string& file_name,
                 const Variables& overrides) {
    std::string source = normalize_source(text, file_name);
    Program program = parse(source, file_name);
    program.top.landmark = file_name;
    Pipeline pipeline = Flattener().run(program, overrides);
    pipeline.text = std::move(source);
    pipeline.packages = program.packages;
    return pipeline;
}

}  // namespace pawl::driver
