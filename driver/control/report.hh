#pragma once
// What -h and -x do once the pipeline has stopped.

#include <click/config.h>
#include <click/router.hh>

namespace pawl::driver {

// In each ELEMENT.HANDLER, ELEMENT may also be a class or a shell pattern.
bool print_handlers(const Router& router, const std::vector<std::string>& names,
                    ErrorHandler* errh);

// The handler's value as an exit status: a number, or 0 for true and 1 for false.
int exit_status(const Router& router, const String& call, ErrorHandler* errh);

}  // namespace pawl::driver
