#include "driver/runtime/default_handlers.hh"

#include <click/config.h>
#include <click/router.hh>
#include <click/straccum.hh>

#include "driver/runtime/registry.hh"
#include "driver/runtime/wiring.hh"

namespace pawl::driver {

const char version[] = PAWL_VERSION;

namespace {

String read_handlers(Element* element, void*) {
    static constexpr std::pair<uint32_t, char> marks[] = {
        {Handler::f_raw, '%'},      {Handler::f_calm, '.'},       {Handler::f_expensive, '$'},
        {Handler::f_uncommon, 'U'}, {Handler::f_deprecated, 'D'}, {Handler::f_button, 'b'},
        {Handler::f_checkbox, 'c'}};
    StringAccum out;
    for (const Handler& handler : Router::handlers(element)) {
        if (!handler.read_visible() && !handler.write_visible()) continue;
        out << handler.name() << '\t' << (handler.read_visible() ? "r" : "")
            << (handler.read_param() ? "+" : "") << (handler.write_visible() ? "w" : "");
        for (const auto& [flag, mark] : marks) {
            if (handler.flags() & flag) out << mark;
        }
        out << '\n';
    }
    return out.take_string();
}

void describe_port(const Element& element, bool is_output, int port, StringAccum& out) {
    const Router& router = *element.router();
    const Endpoint at{element.eindex(), port};
    const bool agnostic = declared_direction(element, is_output, port) == Direction::agnostic;
    out << (router.wiring().is_push(is_output, at) ? "push" : "pull") << (agnostic ? "~" : "");
    const char* separator = "\t-\t";
    for (const Endpoint peer : router.wiring().peers(is_output, at)) {
        const String name = router.element(peer.element)->name();
        const String number = "[" + String(peer.port) + "]";
        out << std::exchange(separator, ", ")
            << (is_output ? number + " " + name : name + " " + number);
    }
    out << '\n';
}

String read_ports(Element* element, void*) {
    StringAccum out;
    for (const bool is_output : {false, true}) {
        const int count = element->nports(is_output);
        out << count << (is_output ? " output" : " input") << (count == 1 ? "\n" : "s\n");
        for (int port = 0; port < count; ++port) describe_port(*element, is_output, port, out);
    }
    return out.take_string();
}

String read_list(Element* root, void*) {
    StringAccum out;
    out << root->router()->nelements() << '\n';
    for (const Element* element : root->router()->elements()) out << element->name() << '\n';
    return out.take_string();
}

// The pipeline without compound elements or variables.
String read_flatconfig(Element* root, void*) {
    const Router& router = *root->router();
    StringAccum out;
    for (const std::string& package : router.pipeline().packages) {
        out << "require(package " << cp_quote(package) << ");\n";
    }
    for (const Element* element : router.elements()) {
        out << element->name() << " :: " << element->class_name();
        if (element->configuration()) out << '(' << element->configuration() << ')';
        out << ";\n";
    }
    for (const auto& [from, to] : router.pipeline().connections) {
        out << router.element(from.element)->name() << " [" << from.port << "] -> [" << to.port
            << "] " << router.element(to.element)->name() << ";\n";
    }
    return out.take_string();
}

String read_requirements(Element* root, void*) {
    StringAccum out;
    for (const std::string& name : root->router()->pipeline().packages) {
        out << "package\n" << name << '\n';
    }
    return out.take_string();
}

String read_classes(Element*, void*) {
    StringAccum out;
    for (const auto& entry : element_classes()) out << entry.first << '\n';
    return out.take_string();
}

String read_packages(Element*, void*) {
    StringAccum out;
    for (const std::string& name : loaded_packages()) out << name << '\n';
    return out.take_string();
}

int write_stop(const String& text, Element* root, void*, ErrorHandler* errh) {
    uint16_t requests = 1;
    if (Args(errh).push_back_words(text).read_p("COUNT", requests).complete() < 0) return -1;
    for (; requests > 0; --requests) root->router()->please_stop_driver();
    return 0;
}

}  // namespace

void add_element_handlers(Element& element) {
    const auto add = [&](const char* name, ReadHandlerCallback read) {
        element.add_read_handler(name, read, nullptr, Handler::f_calm);
    };
    add("name", [](Element* self, void*) { return self->name(); });
    add("class", [](Element* self, void*) { return String(self->class_name()); });
    add("config", [](Element* self, void*) { return self->configuration(); });
    add("ports", read_ports);
    add("handlers", read_handlers);
}

void add_global_handlers(Element& root) {
    root.add_read_handler("version", [](Element*, void*) { return String(version); });
    root.add_read_handler("driver", [](Element*, void*) { return String("userlevel"); });
    root.add_read_handler(
        "config", [](Element* self, void*) { return String(self->router()->pipeline().text); });
    root.add_read_handler("flatconfig", read_flatconfig);
    root.add_read_handler("list", read_list);
    root.add_read_handler("requirements", read_requirements);
    root.add_read_handler("classes", read_classes);
    root.add_read_handler("packages", read_packages);
    root.add_read_handler("handlers", read_handlers);
    root.add_write_handler("stop", write_stop);
}

}  // namespace pawl::driver
