#pragma once

#include <click/element.hh>

#include <atomic>

namespace pawl::driver {

// Makes the driver's exit status a failure, whenever it stops.
inline std::atomic<bool> run_failed = false;

// Reports that an element has lost data to a bad file. The pipeline runs on.
inline void report_file_failure(const Element* element, const String& file, const char* cause) {
    click_chatter("%p{element}: %s: %s", element, file.c_str(), cause);
    run_failed = true;
}

}  // namespace pawl::driver
