#pragma once

#include <map>
#include <string>
#include <vector>

namespace pawl::driver {

// What NameInfo stores: bytes, by type and by name with its compound element's prefix.
class NameTable : public std::map<std::pair<uint32_t, std::string>, std::string> {};

// The prefixes under which an element sees names, innermost first: "a/b/c" gives "a/b/", "a/", "".
std::vector<std::string> enclosing_scopes(std::string element_name);

}  // namespace pawl::driver
