// The entry points of a package that package.mk builds for Click.

#include <click/config.h>

#include <click/package.hh>
#include <memory>
#include <vector>

namespace {

struct Export {
    Element* (*make)(uintptr_t);
    int type = -1;
};

std::vector<Export>& exports() {
    static std::vector<Export> all;
    return all;
}

}  // namespace

bool pawl_export(Element* (*make)(uintptr_t)) {
    exports().push_back({make});
    return true;
}

extern "C" int init_module() {
    click_provide(PAWL_PACKAGE);
    for (Export& one : exports()) {
        const std::unique_ptr<Element> sample(one.make(0));
        one.type = click_add_element_type(sample->class_name(), one.make, 0);
    }
    return 0;
}

extern "C" void cleanup_module() {
    for (const Export& one : exports()) click_remove_element_type(one.type);
    click_unprovide(PAWL_PACKAGE);
}
