#include "driver/control/handler_call.hh"

namespace pawl::driver {

HandlerRef find_handler(const Element& context, const String& name) {
    const Router& router = *context.router();
    const int dot = name.find_left('.');
    Element* element = router.root_element();
    if (const String owner = name.substring(0, dot); dot > 0 && owner != "0") {
        int position = 0;
        element = BoundedIntArg(1, router.nelements(), 10).parse(owner, position)
                      ? router.element(position - 1)
                      : router.find(owner, &context);
    }
    return {element, element ? Router::handler(element, name.substring(dot + 1)) : nullptr};
}

HandlerRef require_handler(const Element& context, const String& name, int operation,
                           ErrorHandler* errh) {
    const HandlerRef found = find_handler(context, name);
    if (found.handler && (found.handler->flags() & operation)) return found;
    if (found.element) {
        errh->error("no %s handler %<%s%>", operation == Handler::f_read ? "read" : "write",
                    name.c_str());
    } else {
        errh->error("no element named %<%s%>", name.substring(0, name.find_left('.')).c_str());
    }
    return {};
}

String call_read(const Element& context, String call, ErrorHandler* errh) {
    const HandlerRef found =
        require_handler(context, cp_shift_spacevec(call), Handler::f_read, errh);
    return found.handler ? found.handler->call_read(found.element, call, errh) : String();
}

String as_line(const String& text) {
    return text && text.back() != '\n' ? text + '\n' : text;
}

}  // namespace pawl::driver
