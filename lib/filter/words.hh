#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pawl::filter {

// A cursor over the words and operators of an IP pattern.
class Words {
  public:
    explicit Words(std::string_view text);

    // Empty past the end.
    const std::string& peek(size_t ahead = 0) const;
    const std::string& take();
    // Moves on only if the next word has one of these spellings.
    bool accept(std::string_view spelling, std::string_view synonym = {});
    // Throws SyntaxError if the next word is any other.
    void expect(std::string_view spelling);
    // Throws SyntaxError, saying what came in the place of `wanted`.
    [[noreturn]] void reject(const std::string& wanted) const;

    bool done() const { return position_ == words_.size(); }
    size_t position() const { return position_; }
    std::string text_since(size_t position) const;

  private:
    std::vector<std::string> words_;
    size_t position_ = 0;
};

}  // namespace pawl::filter
