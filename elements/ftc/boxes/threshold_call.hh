#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <optional>

CLICK_DECLS

// "N HANDLER [VALUE]": a write to a handler, made once when a total has reached N.
class ThresholdCall {
  public:
    int parse(String text, ErrorHandler* errh);
    // Finds the handler. Call it from initialize() or later, once every element has its handlers.
    int resolve(Element* context, ErrorHandler* errh);

    String unparse_threshold() const { return threshold_ ? String(*threshold_) : String(); }
    // True only once, until rearm().
    bool becomes_due(uint64_t total);
    void rearm() { called_ = false; }
    void call() const;

  private:
    std::optional<uint64_t> threshold_;
    String target_;
    String value_;
    Element* element_ = nullptr;
    String handler_name_;
    bool called_ = false;
};

CLICK_ENDDECLS
