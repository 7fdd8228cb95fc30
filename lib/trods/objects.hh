#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace pawl::trods {

// The files of a document root, as pawl-objects lists them.
class ObjectTable {
  public:
    static constexpr size_t max_objects = 1 << 22;

    struct Object {
        // A hash of the path and the bytes, which is the same on every server.
        uint64_t content = 0;
        uint64_t size = 0;
        int64_t modified = 0;  // On this one.
    };

    // Takes plain_text(). Throws std::invalid_argument, whose message starts with the line's
    // number.
    static ObjectTable parse(std::string_view text);

    // The path is as in a request.
    const Object* find(std::string_view path) const;
    size_t size() const { return objects_.size(); }

  private:
    void add(std::string_view line);

    std::map<std::string, Object, std::less<>> objects_;
};

}  // namespace pawl::trods
