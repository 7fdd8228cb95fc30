#pragma once

#include <optional>
#include <set>

#include "driver/lang/terms.hh"

namespace pawl::driver {

// An element as it appears in a statement, before its name is looked up.
struct Mention {
    Term term;
    std::string name;
    std::string landmark;
    const ElementClass* named_class = nullptr;  // If the name is a class's.
    const ElementClass* declared = nullptr;     // What follows "::".
    std::optional<std::string> configuration;
    bool bare = false;      // Nothing but a name.
    bool implicit = false;  // An `input` or `output` that was left out.
    bool is_group = false;  // Its term has its nodes already.
};

// The elements, classes and variables of a body that is being parsed.
class Scope {
  public:
    // The `input` and `output` of a compound element or a group.
    struct Boundary {
        std::array<int, 2> nodes;
        std::array<int, 2> hidden;  // What the two names meant before, or -1.
        size_t first_connection;
    };

    Scope(Body& body, const Scope* parent);

    Body& body() const { return body_; }

    const ElementClass* find_class(const std::string& name) const;
    void define_class(const std::string& name, const ElementClass* type) { classes_[name] = type; }
    void claim_variable(const std::string& variable, const Lexer& lexer);

    // Finds the element that is mentioned, or creates it.
    Term resolve(const Mention& mention);
    // Waits for the end of the body, because a later declaration may take a name.
    void name_anonymous_elements();

    Boundary open_boundary();
    Boundary open_group();
    // Returns the numbers of inputs and outputs.
    std::array<int, 2> close_boundary(const Boundary& boundary, const std::string& landmark);

  private:
    int add_node(Node node);
    int declare(const Mention& mention);
    int count_ports(const Boundary& boundary, bool is_output, const std::string& landmark) const;

    Body& body_;
    const Scope* parent_;
    std::map<std::string, int> elements_;
    std::map<std::string, const ElementClass*> classes_;
    std::set<std::string> variables_;
    std::vector<int> anonymous_;
};

}  // namespace pawl::driver
