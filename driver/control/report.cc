#include "driver/control/report.hh"

#include <fnmatch.h>

#include <cstdio>

#include "driver/control/handler_call.hh"

namespace pawl::driver {
namespace {

void print_handler(const Router& router, const String& name, bool labelled, ErrorHandler* errh) {
    const auto [element, handler] =
        require_handler(*router.root_element(), name, Handler::f_read, errh);
    if (!handler) return;
    String text = handler->call_read(element, errh);
    if (!handler->raw()) text = as_line(text);
    if (labelled) text = name + ":\n" + text + "\n";
    std::fwrite(text.data(), 1, text.length(), stdout);
}

void print_matches(const Router& router, const String& pattern, const String& name,
                   ErrorHandler* errh) {
    bool matched = false;
    for (Element* element : router.elements()) {
        if (fnmatch(pattern.c_str(), element->name().c_str(), 0) != 0 &&
            !element->cast(pattern.c_str())) {
            continue;
        }
        matched = true;
        const Handler* handler = Router::handler(element, name);
        if (handler && handler->read_visible()) {
            print_handler(router, element->name() + "." + name, true, errh);
        }
    }
    if (!matched) errh->error("no element matches %<%s%>", pattern.c_str());
}

}  // namespace

bool print_handlers(const Router& router, const std::vector<std::string>& names,
                    ErrorHandler* errh) {
    const int errors_before = errh->nerrors();
    for (const std::string& name : names) {
        if (find_handler(*router.root_element(), name).element) {
            print_handler(router, name, names.size() > 1, errh);
        } else {
            const size_t dot = name.find('.');
            print_matches(router, name.substr(0, dot), name.substr(dot + 1), errh);
        }
    }
    if (!names.empty() && std::fflush(stdout) != 0) {
        errh->error("cannot write to standard output: %s", strerror(errno));
    }
    return errh->nerrors() == errors_before;
}

int exit_status(const Router& router, const String& call, ErrorHandler* errh) {
    constexpr int no_status = 255;
    const int errors_before = errh->nerrors();
    const String value = cp_uncomment(call_read(*router.root_element(), call, errh));
    if (errh->nerrors() != errors_before) return no_status;
    if (int number = 0; IntArg().parse(value, number)) return number;
    if (bool success = false; BoolArg::parse(value, success)) return success ? 0 : 1;
    errh->error("exit handler %<%s%> gave %<%s%>, not a number or a Boolean", call.c_str(),
                value.c_str());
    return no_status;
}

}  // namespace pawl::driver
