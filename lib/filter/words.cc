#include "lib/filter/words.hh"

#include <algorithm>
#include <cctype>

#include "lib/filter/expression.hh"

namespace pawl::filter {
namespace {

// No word has a byte outside ASCII, but a message must not cut such a character in pieces.
bool is_word_character(unsigned char character) {
    return std::isalnum(character) != 0 || character >= 0x80 ||
           std::string_view("-./@_:").find(static_cast<char>(character)) != std::string_view::npos;
}

size_t first_word_length(std::string_view text) {
    for (const std::string_view pair : {"&&", "||", "==", "!=", "<=", ">="}) {
        if (text.starts_with(pair)) return pair.size();
    }
    const auto* end = std::find_if_not(text.begin(), text.end(), is_word_character);
    return std::max<size_t>(1, end - text.begin());
}

}  // namespace

Words::Words(std::string_view text) {
    while (!text.empty()) {
        const size_t length = first_word_length(text);
        if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
            words_.emplace_back(text.substr(0, length));
        }
        text.remove_prefix(length);
    }
}

const std::string& Words::peek(size_t ahead) const {
    static const std::string nothing;
    return position_ + ahead < words_.size() ? words_[position_ + ahead] : nothing;
}

const std::string& Words::take() {
    const std::string& word = peek();
    if (!done()) ++position_;
    return word;
}

bool Words::accept(std::string_view spelling, std::string_view synonym) {
    if (done() || (peek() != spelling && peek() != synonym)) return false;
    ++position_;
    return true;
}

void Words::expect(std::string_view spelling) {
    if (!accept(spelling)) reject("'" + std::string(spelling) + "'");
}

void Words::reject(const std::string& wanted) const {
    throw SyntaxError("expected " + wanted + (done() ? " at the end" : ", not '" + peek() + "'"));
}

std::string Words::text_since(size_t position) const {
    std::string text;
    for (size_t i = position; i < position_; ++i) {
        if (i > position) text += ' ';
        text += words_[i];
    }
    return text;
}

}  // namespace pawl::filter
