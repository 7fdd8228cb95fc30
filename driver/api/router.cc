#include <click/config.h>
#include <click/confparse.hh>
#include <click/router.hh>

#include <algorithm>
#include <exception>

#include "driver/api/names.hh"
#include "driver/lang/pipeline.hh"
#include "driver/runtime/default_handlers.hh"
#include "driver/runtime/scheduler.hh"
#include "driver/runtime/wiring.hh"
#include "lib/base/text.hh"

using namespace pawl::driver;

namespace {

class RootElement final : public Element {
    const char* class_name() const override { return "Router"; }
};

void point_out_lookalike(const Element& element, ErrorHandler* errh) {
    const std::string note = pawl::note_on_lookalike(cp_unquote(element.configuration()).str());
    if (!note.empty()) errh->message("%s: %s", describe(element).c_str(), note.c_str());
}

}  // namespace

Router::Router(Scheduler& scheduler)
    : scheduler_(scheduler), names_(new NameTable), root_(new RootElement) {
    root_->router_ = this;
    add_global_handlers(*root_);
}

Router::~Router() {
    std::ranges::reverse(configure_order_);
    for (Element* element : configure_order_) element->cleanup(stages_[element->eindex()]);
    for (Element* element : elements_) delete element;
    delete root_;
    delete wiring_;
    delete names_;
}

// Runs one step of an element's start, with its place and name before every message.
template <typename Step>
bool Router::advance(Element* element, ErrorHandler* errh, Step step) {
    PrefixErrorHandler context(errh, describe(*element) + ": ");
    try {
        if (step(&context) < 0 && context.nerrors() == 0) context.error("failed to start");
    } catch (const std::exception& problem) {
        context.error("%s", problem.what());
    }
    return context.nerrors() == 0;
}

void Router::create_elements() {
    for (const Declaration& declaration : pipeline_->elements) {
        Element* element = declaration.make();
        element->router_ = this;
        element->index_ = elements_.size();
        element->name_ = declaration.name;
        element->configuration_ = declaration.configuration;
        element->landmark_ = declaration.landmark;
        elements_.push_back(element);
    }
    stages_.resize(elements_.size(), Element::CLEANUP_BEFORE_CONFIGURE);
    home_threads_.resize(elements_.size());
    configure_order_ = elements_;
    std::ranges::stable_sort(configure_order_, {}, &Element::configure_phase);
}

bool Router::connect_elements(ErrorHandler* errh) {
    wiring_ = new Wiring(elements_, pipeline_->connections);
    if (!wiring_->count_ports(errh)) return false;
    for (Element* element : elements_) {
        for (const bool output : {false, true}) {
            element->ports_[output].resize(wiring_->port_count(output, element->eindex()));
        }
    }
    if (!wiring_->assign_directions(errh)) return false;
    for (const Connection& connection : pipeline_->connections) {
        const bool push = wiring_->is_push(true, connection.from);
        const Endpoint caller = push ? connection.from : connection.to;
        const Endpoint callee = push ? connection.to : connection.from;
        Element::Port& port = elements_[caller.element]->ports_[push][caller.port];
        port.element_ = elements_[callee.element];
        port.port_ = callee.port;
    }
    return true;
}

bool Router::configure(const Pipeline& pipeline, ErrorHandler* errh) {
    pipeline_ = &pipeline;
    create_elements();
    if (!connect_elements(errh)) return false;
    bool all_configured = true;
    for (Element* element : configure_order_) {
        Vector<String> conf;
        cp_argvec(element->configuration(), conf);
        const bool configured = advance(element, errh, [&](ErrorHandler* context) {
            return element->configure(conf, context);
        });
        if (!configured) point_out_lookalike(*element, errh);
        stages_[element->eindex()] =
            configured ? Element::CLEANUP_CONFIGURED : Element::CLEANUP_CONFIGURE_FAILED;
        all_configured &= configured;
    }
    if (!all_configured) return false;
    for (Element* element : elements_) {
        add_element_handlers(*element);
        element->add_handlers();
    }
    return true;
}

bool Router::initialize(ErrorHandler* errh) {
    for (Element* element : configure_order_) {
        const bool initialized = advance(
            element, errh, [&](ErrorHandler* context) { return element->initialize(context); });
        stages_[element->eindex()] =
            initialized ? Element::CLEANUP_INITIALIZED : Element::CLEANUP_INITIALIZE_FAILED;
        if (!initialized) return false;
    }
    std::ranges::fill(stages_, Element::CLEANUP_ROUTER_INITIALIZED);
    return true;
}

Element* Router::find(const String& name, const Element* context, ErrorHandler* errh) const {
    for (const std::string& scope : enclosing_scopes(context ? context->name().str() : "")) {
        const String full_name = scope + name.str();
        for (Element* element : elements_) {
            if (element->name_ == full_name) return element;
        }
    }
    if (errh) errh->error("no element named %<%s%>", name.c_str());
    return nullptr;
}

const Handler* Router::handler(const Element* element, const String& name) {
    const auto found = std::ranges::find(element->handlers_, name, &Handler::name);
    return found == element->handlers_.end() ? nullptr : &*found;
}

int Router::home_thread_id(const Element* element) const {
    return element == root_ ? 0 : home_threads_[element->eindex()];
}

void Router::set_home_thread_id(const Element* element, int thread) {
    const bool exists = static_cast<unsigned>(thread) < click_max_cpu_ids();
    home_threads_[element->eindex()] = exists ? thread : 0;
}

void Router::please_stop_driver() {
    scheduler_.request_stop();
}
