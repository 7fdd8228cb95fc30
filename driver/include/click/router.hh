#pragma once

#include <click/element.hh>

namespace pawl::driver {
class NameTable;
class Scheduler;
class Wiring;
struct Pipeline;
}  // namespace pawl::driver

// A pipeline's elements, from construction to cleanup.
class Router {
  public:
    const Vector<Element*>& elements() const { return elements_; }
    int nelements() const { return elements_.size(); }
    Element* element(int index) const { return elements_[index]; }
    Element* root_element() const { return root_; }  // Holds the global handlers.

    // Looks in the compound element around `context` first, then outwards.
    Element* find(const String& name, const Element* context = nullptr,
                  ErrorHandler* errh = nullptr) const;
    static const Handler* handler(const Element* element, const String& name);

    int home_thread_id(const Element* element) const;
    void set_home_thread_id(const Element* element, int thread);

    // Asks for a stop, from any thread. A DriverManager may take the request and carry on.
    void please_stop_driver();

    // The rest is for the driver, and is not in Click.
    explicit Router(pawl::driver::Scheduler& scheduler);
    Router(const Router&) = delete;
    Router& operator=(const Router&) = delete;
    ~Router();  // Cleans up the elements.

    bool configure(const pawl::driver::Pipeline& pipeline, ErrorHandler* errh);
    bool initialize(ErrorHandler* errh);

    static const std::list<Handler>& handlers(const Element* owner) { return owner->handlers_; }
    pawl::driver::Scheduler& scheduler() const { return scheduler_; }
    const pawl::driver::Pipeline& pipeline() const { return *pipeline_; }
    const pawl::driver::Wiring& wiring() const { return *wiring_; }
    pawl::driver::NameTable& names() const { return *names_; }

  private:
    void create_elements();
    bool connect_elements(ErrorHandler* errh);
    template <typename Step>
    bool advance(Element* element, ErrorHandler* errh, Step step);

    pawl::driver::Scheduler& scheduler_;
    const pawl::driver::Pipeline* pipeline_ = nullptr;
    pawl::driver::Wiring* wiring_ = nullptr;
    pawl::driver::NameTable* names_;
    Element* root_;
    Vector<Element*> elements_;
    Vector<Element*> configure_order_;
    Vector<Element::CleanupStage> stages_;
    Vector<int> home_threads_;
};
