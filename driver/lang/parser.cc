#include "driver/lang/parser.hh"

#include <click/config.h>
#include <click/confparse.hh>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <optional>
#include <set>
#include <utility>

#include "driver/api/scan.hh"
#include "driver/lang/limits.hh"
#include "driver/lang/scope.hh"
#include "driver/lang/source.hh"
#include "driver/runtime/registry.hh"

namespace pawl::driver {
namespace {

class Parser {
  public:
    Parser(const std::string& text, const std::string& file_name) : lexer_(text, file_name) {}

    Program run() {
        Scope top(program_.top, nullptr);
        scope_ = &top;
        file();
        top.name_anonymous_elements();
        return std::move(program_);
    }

  private:
    void file() {
        statements();
        if (lexer_.peek().kind != Token::Kind::end) lexer_.fail_expecting("a statement");
    }

    // Reads up to the first token that starts no statement.
    void statements() {
        if (depth_++ > limits::nesting) {  // The top level is not nested.
            lexer_.fail("nested more than " + std::to_string(limits::nesting) + " deep");
        }
        while (true) {
            const Token token = lexer_.peek();
            if (token.is_name() || token.is("[") || token.is("{") || token.is("(") ||
                token.is_arrow()) {
                connection();
            } else if (lexer_.accept("elementclass")) {
                class_definition();
            } else if (lexer_.accept("require")) {
                for (const String& argument : arguments()) requirement(argument);
            } else if (lexer_.accept("define")) {
                for (const String& argument : arguments()) definition(argument);
            } else if (!lexer_.accept(";")) {
                break;
            }
        }
        --depth_;
    }

    Vector<String> arguments() {
        lexer_.expect("(");
        Vector<String> list;
        cp_argvec(lexer_.configuration(), list);
        std::erase(list, String());
        return list;
    }

    void definition(String text) {
        const std::string variable = cp_shift_spacevec(text).str();
        if (variable.size() < 2 || variable[0] != '$' || skip_word(variable, 1) < variable.size()) {
            lexer_.fail("define: expected '$NAME VALUE', found '" + variable + "'", variable);
        }
        scope_->claim_variable(variable, lexer_);
        scope_->body().definitions.emplace_back(variable.substr(1), text.str());
    }

    void requirement(const String& text) {
        Vector<String> words;
        cp_spacevec(text, words);
        const std::string name = cp_unquote(words.back()).str();
        if (words.size() == 2 && words[0] == "library") return library(name);
        if (text == "compact_config") return;  // Only a hint to save memory.
        if (words.size() > 2 || (words.size() == 2 && words[0] != "package")) {
            lexer_.fail("require: expected 'package NAME' or 'library FILE'");
        }
        if (const std::string problem = load_package(name); !problem.empty()) {
            lexer_.fail("package '" + name + "': " + problem, name);
        }
        program_.packages.push_back(name);
    }

    void library(const std::string& name) {
        if (scope_->body().depth > 0 || groups_ > 0) {
            lexer_.fail("a library can be required only at the top level");
        }
        const size_t slash = lexer_.file().rfind('/');
        const std::string directory =
            slash == std::string::npos ? "." : lexer_.file().substr(0, slash);
        const std::string path = find_in_clickpath(name, "conf", directory);
        char canonical[PATH_MAX];
        if (path.empty() || !realpath(path.c_str(), canonical)) {
            lexer_.fail("cannot find library '" + name + "' in " + directory + " or CLICKPATH",
                        name);
        }
        if (!libraries_.insert(canonical).second) return;
        const std::string text = normalize_source(read_source(path, lexer_.landmark()), path);
        const Lexer outer = std::exchange(lexer_, Lexer(text, path));
        file();
        lexer_ = outer;
    }

    const ElementClass* find_class(const std::string& name) {
        if (const ElementClass* defined = scope_->find_class(name)) return defined;
        const auto built_in = element_classes().find(name);
        if (built_in == element_classes().end()) return nullptr;
        const ElementClass*& known = primitives_[built_in->second];
        if (!known)
            known = &program_.classes.emplace_back(ElementClass{name, built_in->second, {}});
        return known;
    }

    std::string name(const char* wanted) {
        if (!lexer_.peek().is_name()) lexer_.fail_expecting(wanted);
        return std::string(lexer_.next().text);
    }

    // A class's name, or a compound element, which will be called `new_name`.
    const ElementClass* class_reference(const std::string& new_name) {
        if (lexer_.accept("{")) return compound(new_name);
        const std::string class_name = name("an element class");
        const ElementClass* type = find_class(class_name);
        if (!type) lexer_.fail("unknown element class '" + class_name + "'");
        return type;
    }

    void class_definition() {
        const std::string class_name = name("a name for the class");
        scope_->define_class(class_name, class_reference(class_name));
    }

    const ElementClass* compound(const std::string& class_name) {
        ElementClass type{class_name, nullptr, {}};
        do {
            if (!type.overloads.empty() && lexer_.accept("...")) {
                type.extended = find_class(class_name);
                if (!type.extended) lexer_.fail("no earlier class '" + class_name + "' to extend");
                break;
            }
            compound_body(type.overloads.emplace_back());
        } while (lexer_.accept("||"));
        if (!lexer_.accept("}")) {
            lexer_.fail_expecting("'}' to close the '{' at " + type.overloads[0].landmark);
        }
        return &program_.classes.emplace_back(std::move(type));
    }

    void compound_body(Body& body) {
        body.landmark = lexer_.landmark();
        Scope inner(body, scope_);
        Scope* outer = std::exchange(scope_, &inner);
        const Scope::Boundary boundary = inner.open_boundary();
        parameters();
        statements();
        body.ports = inner.close_boundary(boundary, body.landmark);
        inner.name_anonymous_elements();
        scope_ = outer;
    }

    void parameters() {
        Lexer ahead = lexer_;
        Token first = ahead.next();
        if (first.is_name()) first = ahead.next();
        if (first.kind != Token::Kind::variable) {
            lexer_.accept("|");
            return;
        }
        std::vector<Parameter>& list = scope_->body().parameters;
        do {
            const std::string keyword(lexer_.peek().is_name() ? lexer_.next().text : "");
            if (lexer_.peek().kind != Token::Kind::variable) lexer_.fail_expecting("a $variable");
            const std::string variable(lexer_.next().text);
            scope_->claim_variable(variable, lexer_);
            const std::string previous = list.empty() ? "" : list.back().keyword;
            if (previous == Parameter::rest || (keyword.empty() && !previous.empty())) {
                lexer_.fail("parameters go in the order positional, keyword, __REST__");
            }
            list.push_back({keyword, variable.substr(1)});
        } while (lexer_.accept(","));
        lexer_.expect("|");
    }

    void connection() {
        std::vector<Term> left = terms(true);
        const auto has_ports = [&](bool is_output) {
            return std::ranges::any_of(
                left, [&](const Term& term) { return !term.ports[is_output].numbers.empty(); });
        };
        if (has_ports(false)) lexer_.fail("nothing leads to the input ports that start this chain");
        std::vector<Connection>& connections = scope_->body().connections;
        while (lexer_.peek().is_arrow()) {
            const bool many_to_many = lexer_.next().is("=>");
            std::vector<Term> right = terms(false);
            connections_ -= connections.size();
            connect_terms(std::move(left), right, many_to_many, lexer_, connections);
            connections_ += connections.size();
            if (connections_ > limits::connections) lexer_.fail("too many connections");
            left = std::move(right);
        }
        if (has_ports(true)) lexer_.fail("the output ports that end this chain lead nowhere");
        if (lexer_.peek().is("(")) lexer_.fail_expecting("';' or '->'");
    }

    // A comma-separated list of elements: one side of an arrow, or a statement by itself.
    std::vector<Term> terms(bool starts_chain) {
        std::vector<Mention> list;
        size_t ports = 0;
        do {
            const Mention& added = list.emplace_back(mention(starts_chain, list.empty()));
            ports += added.term.ports[0].numbers.size() + added.term.ports[1].numbers.size();
            if (++mentions_ > limits::connections || ports > limits::connections) {
                lexer_.fail("too many elements or ports");
            }
        } while (lexer_.accept(","));
        const bool arrow_follows = lexer_.peek().is_arrow();
        if (!starts_chain && arrow_follows && std::ranges::any_of(list, &Mention::implicit)) {
            lexer_.fail_expecting("an element");
        }
        // "a, b :: Class" declares both.
        const auto bare = [](const Mention& m) { return m.bare; };
        if (starts_chain && !arrow_follows && ports == 0 && list.back().declared &&
            std::all_of(list.begin(), list.end() - 1, bare)) {
            for (Mention& item : list) {
                item.declared = list.back().declared;
                item.configuration = list.back().configuration;
            }
        }
        std::vector<Term> resolved;
        resolved.reserve(list.size());
        for (const Mention& item : list) resolved.push_back(scope_->resolve(item));
        return resolved;
    }

    Mention mention(bool starts_chain, bool starts_list) {
        Mention item;
        item.term.ports[0] = parse_ports(lexer_);
        if (lexer_.accept("(")) {
            group(item);
        } else if (lexer_.peek().is_name() || lexer_.peek().is("{")) {
            element(item);
        } else {
            implicit_boundary(item, starts_chain, starts_list);
            return item;
        }
        if (lexer_.peek().is("[")) item.term.ports[1] = parse_ports(lexer_);
        return item;
    }

    void element(Mention& item) {
        const bool is_compound = lexer_.accept("{");
        if (!is_compound) item.name = lexer_.next().text;
        item.landmark = lexer_.landmark();
        item.named_class = is_compound ? compound("") : find_class(item.name);
        if (lexer_.accept("::")) item.declared = class_reference("");
        if (lexer_.accept("(")) item.configuration = lexer_.configuration();
        item.bare = !is_compound && !item.declared && !item.configuration;
    }

    // Within a compound element or a group, "[1] -> x" means "input [1] -> x", and likewise for
    // `output` at the end of a chain.
    void implicit_boundary(Mention& item, bool starts_chain, bool starts_list) {
        const Token token = lexer_.peek();
        const bool has_ports = !item.term.ports[0].numbers.empty();
        const bool nested = scope_->body().depth > 0 || groups_ > 0;
        const bool fits = token.is(",")
                              ? has_ports
                              : starts_chain == token.is_arrow() && (has_ports || starts_list);
        if (!nested || !fits) lexer_.fail_expecting("an element");
        item.name = starts_chain ? "input" : "output";
        item.implicit = true;
        if (starts_chain) std::swap(item.term.ports[0], item.term.ports[1]);
    }

    void group(Mention& item) {
        item.landmark = lexer_.landmark();
        const Scope::Boundary boundary = scope_->open_group();
        ++groups_;
        statements();
        --groups_;
        if (!lexer_.accept(")")) lexer_.fail_expecting("')' to close the '(' at " + item.landmark);
        const std::array<int, 2> counts = scope_->close_boundary(boundary, item.landmark);
        item.is_group = true;
        item.term.node = boundary.nodes;
        for (const bool is_output : {false, true}) {
            std::vector<int>& numbers = item.term.ports[is_output].numbers;
            if (!numbers.empty()) continue;
            for (int port = 0; port < counts[is_output]; ++port) numbers.push_back(port);
        }
    }

    Lexer lexer_;
    Program program_;
    Scope* scope_ = nullptr;
    std::map<ElementFactory, const ElementClass*> primitives_;
    std::set<std::string> libraries_;
    size_t depth_ = 0;
    size_t groups_ = 0;
    size_t mentions_ = 0;
    size_t connections_ = 0;
};

}  // namespace

Program parse(const std::string& text, const std::string& file_name) {
    return Parser(text, file_name).run();
}

}  // namespace pawl::driver
