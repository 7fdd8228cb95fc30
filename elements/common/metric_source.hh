#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <string>

#include "elements/common/pawl_args.hh"
#include "lib/base/exposition.hh"
#include "lib/base/readings.hh"

CLICK_DECLS

// A second base class for an element that has metrics. It overrides report(), and calls
// add_metrics_handlers() from add_handlers().
class MetricSource {
  public:
    // Any thread may call it while the pipeline runs. So it reads atomics or takes short locks, and
    // its cost does not grow with the number of connections.
    virtual void report(pawl::Exposition& out) = 0;

    // The metrics of every element.
    static std::string page_of(const Router& router);

  protected:
    ~MetricSource() = default;

    // Adds `metrics` for this element, and `pipeline_metrics` for all of them.
    static void add_metrics_handlers(Element* self);

    // Adds a read handler for each value that the member function `list` returns. That must give
    // the same names in the same order at every call.
    template <auto list, class Self>
    static void add_value_handlers(Self* self) {
        const auto read = [](Element* element, void* which) {
            const pawl::Metrics values = (static_cast<Self*>(element)->*list)();
            return String(values[reinterpret_cast<uintptr_t>(which)].value);
        };
        int index = 0;
        for (const auto& each : (self->*list)()) {
            self->add_read_handler(click_string(each.name), +read, index++);
        }
    }

    // Adds a read handler for each reading, which must outlive the element. `Read` is a lambda
    // without captures that takes the element and a reading, and applies that under the right lock.
    template <class Self, class Source, class Read>
    static void add_reading_handlers(Self* self, const pawl::Readings<Source>& readings, Read) {
        const auto read = [](Element* element, void* reading) {
            return click_string(Read()(*static_cast<Self*>(element),
                                       *static_cast<const pawl::Reading<Source>*>(reading)));
        };
        for (const pawl::Reading<Source>& reading : readings) {
            self->add_read_handler(click_string(reading.name), +read, &reading);
        }
    }
};

CLICK_ENDDECLS
