#pragma once

#include "tests/fuzz/harness.hh"

namespace pawl::fuzz {

// A change to some of the valid messages that a harness makes. One step of an input is one edit.
struct Edit {
    enum class How : uint8_t { overwrite, add, extreme, truncate, insert, erase, replace, count };

    static Edit from(Input& step);
    std::string step() const;
    void apply(Buffer& message) const;

    uint8_t kind = 0;   // Of the messages, which each harness numbers in its own way.
    uint8_t first = 0;  // Among those of that kind.
    uint8_t more = 0;   // So many that follow it are changed too.
    How how = How::overwrite;
    uint16_t at = 0;
    std::string value{};
};

// Counts messages as they pass, and makes the edits that are meant for each.
class Edits {
  public:
    Edits(const Input& input, uint8_t kinds);
    // No edit at all, and then a few for each kind.
    static Seeds seeds(uint8_t kinds, const std::string& prefix = {});

    // Returns the edits of the next message of this kind.
    std::vector<const Edit*> next(uint8_t kind);
    // Makes them, and returns whether there were any.
    bool change(uint8_t kind, Buffer& message);

  private:
    std::vector<Edit> edits_;
    std::vector<size_t> seen_;
};

// Sets a frame's IP and transport checksums, where it has them, so that a change gets past them.
void repair_checksums(MutableBytes frame);

}  // namespace pawl::fuzz
