#pragma once

#include "driver/control/handler_call.hh"

namespace pawl::stock {

// A call to a write handler, as in `END_CALL source.active true`.
class WriteCall {
  public:
    WriteCall() = default;
    explicit WriteCall(String text) : text_(std::move(text)) {}

    // Finds the handler. Call it from initialize() or later, once every element has its handlers.
    int resolve(Element* context, ErrorHandler* errh);
    // Does nothing if the text was empty.
    void operator()() const;

  private:
    String text_;
    String value_;
    driver::HandlerRef target_;
};

}  // namespace pawl::stock
