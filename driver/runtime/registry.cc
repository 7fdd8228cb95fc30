#include "driver/runtime/registry.hh"

#include <click/element.hh>

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

namespace pawl::driver {
namespace {

// Classes register during static initialisation, when it is too early to ask one for its name.
std::vector<ElementFactory>& unnamed_classes() {
    static std::vector<ElementFactory> factories;
    return factories;
}

std::set<std::string>& packages() {
    static std::set<std::string> names = {"pawl"};
    return names;
}

}  // namespace

bool export_element(ElementFactory make) noexcept {
    unnamed_classes().push_back(make);
    return true;
}

const std::map<std::string, ElementFactory>& element_classes() {
    static std::map<std::string, ElementFactory> classes;
    for (const ElementFactory make : unnamed_classes()) {
        const std::unique_ptr<Element> sample(make());
        classes[sample->class_name()] = make;
    }
    unnamed_classes().clear();
    return classes;
}

std::string load_package(const std::string& name) {
    if (packages().contains(name)) return {};
    const std::string file = name + ".pawl.so";
    const std::string path = find_in_clickpath(file, "lib", "");
    if (path.empty()) return "cannot find " + file + " in CLICKPATH";
    if (!dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) return dlerror();
    packages().insert(name);
    return {};
}

const std::set<std::string>& loaded_packages() {
    return packages();
}

std::string find_in_clickpath(const std::string& file, const std::string& subdirectory,
                              const std::string& fallback) {
    const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
    if (file.starts_with('/')) return exists(file) ? file : "";
    const char* variable = std::getenv("CLICKPATH");
    const std::string list = std::string(variable ? variable : "") + "::";
    for (size_t at = 0, colon; (colon = list.find(':', at)) != std::string::npos; at = colon + 1) {
        const std::string directory = colon == at ? fallback : list.substr(at, colon - at);
        if (directory.empty()) continue;
        for (const std::string& place : {subdirectory + '/', std::string()}) {
            std::string path = directory + '/';
            if (exists(path.append(place).append(file))) return path;
        }
    }
    return {};
}

}  // namespace pawl::driver
