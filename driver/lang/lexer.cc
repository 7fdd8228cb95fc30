#include "driver/lang/lexer.hh"

#include <click/config.h>
#include <click/args.hh>

#include <algorithm>

#include "driver/api/scan.hh"
#include "driver/lang/pipeline.hh"
#include "lib/base/text.hh"

namespace pawl::driver {

void Lexer::fail(const std::string& cause, std::string_view culprit) const {
    const std::string note = note_on_lookalike(culprit);
    throw PipelineError(landmark(), note.empty() ? cause : cause + "\n" + landmark() + ": " + note);
}

void Lexer::fail_expecting(const std::string& wanted) {
    const Token token = peek();
    if (token.kind == Token::Kind::end) fail("syntax error: expected " + wanted + " at the end");
    next();
    const auto first = static_cast<unsigned char>(token.text[0]);
    const std::string found = std::isprint(first)
                                  ? "'" + std::string(token.text) + "'"
                                  : ErrorHandler::xformat("byte 0x%02X", first).str();
    constexpr size_t longest_character = 4;
    fail("syntax error: expected " + wanted + ", found " + found,
         text_.substr(at_ - token.text.size(), longest_character));
}

void Lexer::advance_to(size_t position) {
    line_ += std::ranges::count(text_.substr(at_, position - at_), '\n');
    at_ = position;
}

bool Lexer::at_directive() const {
    return at_ < text_.size() && text_[at_] == '#' && (at_ == 0 || text_[at_ - 1] == '\n');
}

// #line NUMBER ["FILE"], where "line" is optional. Stops before the end of the line.
void Lexer::read_directive() {
    const size_t end = std::min(text_.find('\n', at_), text_.size());
    String rest(text_.data() + at_ + 1, text_.data() + end);
    String number = cp_shift_spacevec(rest);
    if (number == "line") number = cp_shift_spacevec(rest);
    uint32_t line = 0;
    if (!IntArg(10).parse(number, line)) fail("unknown directive (comments start with //)");
    const String file = rest.starts_with("\"") ? cp_unquote(cp_shift_spacevec(rest)) : String();
    if (file.str().find('\0') != std::string::npos) fail("a file name cannot have a NUL byte");
    if (file) file_ = file.str();
    line_ = long{line} - 1;
    at_ = end;
}

void Lexer::skip_blanks() {
    while (true) {
        advance_to(skip_space(text_, at_));
        const size_t end = skip_comment(text_, at_);
        const std::string_view comment = text_.substr(at_, end - at_);
        if (comment.starts_with("/*") && !comment.substr(2).ends_with("*/")) {
            fail("this comment is never closed");
        }
        if (!comment.empty()) {
            advance_to(end);
        } else if (at_directive()) {
            read_directive();
        } else {
            return;
        }
    }
}

// A name is words of letters, digits, '_' and '@', joined by single slashes.
size_t Lexer::end_of_name() const {
    const auto in_word = [this](size_t i) {
        return i < text_.size() && (is_word_char(text_[i]) || text_[i] == '@');
    };
    size_t end = at_;
    while (in_word(end) || (end > at_ && in_word(end + 1) && text_[end] == '/')) ++end;
    return end;
}

Token Lexer::next() {
    skip_blanks();
    const std::string_view rest = text_.substr(at_);
    if (rest.empty()) return {Token::Kind::end, rest};
    Token token{Token::Kind::symbol, rest.substr(0, 1)};
    if (const size_t end = end_of_name(); end > at_) {
        token.text = rest.substr(0, end - at_);
        if (!token.is("elementclass") && !token.is("require") && !token.is("define") &&
            !token.is("provide")) {
            token.kind = Token::Kind::name;
        }
    } else if (rest[0] == '$' && skip_word(rest, 1) > 1) {
        token = {Token::Kind::variable, rest.substr(0, skip_word(rest, 1))};
    } else {
        for (const std::string_view symbol : {"->", "=>", "::", "||", "..."}) {
            if (rest.starts_with(symbol)) token.text = symbol;
        }
    }
    at_ += token.text.size();
    return token;
}

bool Lexer::accept(std::string_view symbol) {
    if (!peek().is(symbol)) return false;
    next();
    return true;
}

void Lexer::expect(std::string_view symbol) {
    if (!accept(symbol)) fail_expecting("'" + std::string(symbol) + "'");
}

std::string Lexer::configuration() {
    const size_t close = find_closing_parenthesis(text_, at_);
    if (close == std::string_view::npos) fail("this '(', or a quote after it, is never closed");
    std::string result;
    while (at_ < close) {
        if (at_directive()) {
            read_directive();
            if (at_ > close) fail("a directive must have its line to itself");
        }
        const size_t end = std::max({at_ + 1, skip_comment(text_, at_), skip_quoted(text_, at_)});
        if (end > close) fail("a quote or a comment that starts in a directive must end there");
        result += text_.substr(at_, end - at_);
        advance_to(end);
    }
    ++at_;
    return result;
}

}  // namespace pawl::driver
