#pragma once

#include <click/config.h>
#include <click/element.hh>

namespace pawl::driver {

/*
=c
StaticThreadSched(ELEMENT THREAD, ...)

=s threads
gives elements their home threads

=d
An element's tasks, timers and descriptors run on its home thread, which is 0 unless this element
names another. ELEMENT may be a compound element, which stands for everything inside it. A THREAD
that C<-j> does not provide draws a warning, and becomes 0.
*/
class StaticThreadSched final : public Element {
  public:
    const char* class_name() const override { return "StaticThreadSched"; }
    // Before any element can have set up a task or a timer.
    int configure_phase() const override { return CONFIGURE_PHASE_FIRST; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;

  private:
    bool assign(const String& target, int thread);
};

}  // namespace pawl::driver
