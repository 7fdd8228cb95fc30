#include "driver/lang/variables.hh"

#include <click/config.h>
#include <click/args.hh>

#include <algorithm>

#include "driver/api/scan.hh"
#include "driver/lang/limits.hh"

namespace pawl::driver {
namespace {

constexpr size_t npos = std::string_view::npos;

struct Reference {
    std::string inside;
    char bracket;
    size_t end;
};

// Reads the reference whose '$' is at `at`.
std::optional<Reference> read_reference(std::string_view text, size_t at) {
    if (const size_t end = skip_word(text, at + 1); end > at + 1) {
        return Reference{std::string(text.substr(at + 1, end - at - 1)), '\0', end};
    }
    const char bracket = at + 1 < text.size() ? text[at + 1] : '\0';
    if (bracket != '{' && bracket != '(') return std::nullopt;
    const size_t close =
        bracket == '{' ? text.find('}', at) : find_closing_parenthesis(text, at + 2);
    if (close == npos) return Reference{"", '\0', text.size()};
    return Reference{std::string(text.substr(at + 2, close - at - 2)), bracket, close + 1};
}

// How much to copy unread from `at`, which holds no reference. Tracks the double quotes.
size_t end_of_literal(std::string_view text, size_t at, bool& quoted) {
    if (text[at] == '"') quoted = !quoted;
    if (quoted) return std::min(at + (text[at] == '\\' ? 2 : 1), text.size());
    if (text[at] == '\'') return skip_quoted(text, at);
    if (text.substr(at).starts_with("$$")) return at + 2;
    return std::max(at + 1, skip_comment(text, at));
}

}  // namespace

std::string substitute(std::string_view text, const Lookup& lookup) {
    std::string result;
    bool quoted = false;
    for (size_t at = 0, end = 0; at < text.size(); at = end) {
        const auto reference = text[at] == '$' ? read_reference(text, at) : std::nullopt;
        end = reference ? reference->end : end_of_literal(text, at, quoted);
        const auto value = reference ? lookup(reference->inside, reference->bracket) : std::nullopt;
        if (!value) {
            result += text.substr(at, end - at);
        } else {
            result += quoted ? cp_quote(*value).substring(1, -1).str() : *value;
        }
    }
    return result;
}

Environment::Environment(const Environment& user, size_t depth)
    : budget_(user.budget_), parent_(&user), depth_(depth) {
    while (parent_->depth_ >= depth) parent_ = parent_->parent_;
}

const std::string* Environment::find(const std::string& name) const {
    if (const auto found = values_.find(name); found != values_.end()) {
        read_.insert(name);
        return &found->second;
    }
    return parent_ ? parent_->find(name) : nullptr;
}

std::string Environment::expand(const std::string& text, int depth) const {
    // Expanding takes time even where it gives no text.
    constexpr size_t least_cost = 16;
    const size_t cost = std::max(text.size(), least_cost);
    if (cost > budget_) {
        throw std::length_error("the pipeline expands to too much text: the limit is " +
                                std::to_string(limits::expanded_bytes >> 20) + " MiB");
    }
    budget_ -= cost;
    if (depth > limits::variable_depth) return text;
    return substitute(text, [&](const std::string& inside, char bracket) {
        return value_of(bracket ? expand(inside, depth + 1) : inside, bracket, depth);
    });
}

// Between braces, NAME may be followed by [N] for one of its words, and by -DEFAULT.
std::optional<std::string> Environment::value_of(const std::string& inside, char bracket,
                                                 int depth) const {
    std::string name = inside;
    std::optional<std::string> fallback;
    int word = -1;
    if (bracket == '{') {
        const size_t start = skip_space(inside, 0);
        name = inside.substr(start, skip_word(inside, start) - start);
        size_t at = skip_space(inside, start + name.size());
        if (const size_t close = inside.find(']', at); inside[at] == '[' && close != npos) {
            IntArg().parse(cp_uncomment(inside.substr(at + 1, close - at - 1)), word);
            at = skip_space(inside, close + 1);
        }
        if (inside[at] == '-') fallback = inside.substr(at + 1);
    }
    const std::string* value = find(name);
    if (!value) return fallback;
    if (word < 0) return expand(*value, depth + 1);
    Vector<String> words;
    cp_spacevec(expand(*value, depth + 1), words);
    return word < words.size() ? words[word].str() : "";
}

}  // namespace pawl::driver
