#pragma once

#include <string>
#include <string_view>

namespace pawl::driver {

struct Token {
    enum class Kind : uint8_t { end, name, variable, symbol };  // Keywords are symbols.

    Kind kind;
    std::string_view text;

    bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
    bool is_name() const { return kind == Kind::name; }
    bool is_arrow() const { return is("->") || is("=>"); }
};

// Splits normalised source into tokens. It is cheap to copy, which is how to look ahead.
class Lexer {
  public:
    Lexer(std::string_view text, std::string file_name)
        : text_(text), file_(std::move(file_name)) {}

    Token next();
    Token peek() const { return Lexer(*this).next(); }
    bool accept(std::string_view symbol);
    void expect(std::string_view symbol);
    // After a "(", the text up to its ")", which is consumed too.
    std::string configuration();

    const std::string& file() const { return file_; }
    std::string landmark() const { return file_ + ":" + std::to_string(line_); }
    // Points out any character of `culprit` that is not what it looks like.
    [[noreturn]] void fail(const std::string& cause, std::string_view culprit = {}) const;
    // Fails at the next token.
    [[noreturn]] void fail_expecting(const std::string& wanted);

  private:
    void advance_to(size_t position);
    void skip_blanks();
    bool at_directive() const;
    void read_directive();
    size_t end_of_name() const;

    std::string_view text_;
    size_t at_ = 0;
    std::string file_;
    long line_ = 1;
};

}  // namespace pawl::driver
