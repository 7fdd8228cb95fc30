#pragma once

#include <map>
#include <set>
#include <string>

#include "driver/lang/pipeline.hh"

namespace pawl::driver {

// Every exported element class, by name: those built in and those of the packages loaded so far.
const std::map<std::string, ElementFactory>& element_classes();

// Loads NAME.pawl.so from CLICKPATH, once. Returns why it could not, or nothing.
std::string load_package(const std::string& name);
const std::set<std::string>& loaded_packages();

// Looks for a file in each directory of CLICKPATH and in its `subdirectory`. An empty entry, and
// the end of the list, stand for `fallback` if there is one. Returns nothing if it is nowhere.
std::string find_in_clickpath(const std::string& file, const std::string& subdirectory,
                              const std::string& fallback);

}  // namespace pawl::driver
