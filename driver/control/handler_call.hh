#pragma once

#include <click/config.h>
#include <click/router.hh>

namespace pawl::driver {

// A handler and its element. The element is null if there is none by that name, and the handler
// is null if the element has none.
struct HandlerRef {
    Element* element = nullptr;
    const Handler* handler = nullptr;
};

// Finds "ELEMENT.HANDLER", or a global "HANDLER", as `context` sees it. ELEMENT may be a position
// in the `list` handler, from 1.
HandlerRef find_handler(const Element& context, const String& name);

// As find_handler(), but it must allow `operation` (f_read or f_write). Explains a failure.
HandlerRef require_handler(const Element& context, const String& name, int operation,
                           ErrorHandler* errh);

// Calls "NAME [PARAMETERS]". A failure shows in `errh`.
String call_read(const Element& context, String call, ErrorHandler* errh);

// `text` with a newline at its end, unless it is empty.
String as_line(const String& text);

}  // namespace pawl::driver
