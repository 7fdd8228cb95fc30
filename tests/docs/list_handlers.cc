// Prints "CLASS HANDLER" for the handlers of every other element. Elements add theirs before any is
// initialized, so this works under `pawl --check`, with no device and no privilege.
#include <click/config.h>

#include <click/element.hh>
#include <click/router.hh>

#include <cstdio>

struct ListHandlers final : Element {
    const char* class_name() const override { return "ListHandlers"; }

    void cleanup(CleanupStage) override {
        for (const Element* element : router()->elements()) {
            if (element == this) continue;
            for (const Handler& handler : Router::handlers(element)) {
                std::printf("%s %s\n", element->class_name(), handler.name().c_str());
            }
        }
    }
};

EXPORT_ELEMENT(ListHandlers)
