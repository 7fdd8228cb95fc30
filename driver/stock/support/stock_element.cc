#include "driver/stock/support/stock_element.hh"

namespace pawl::stock {

void StockElement::on_read(const String& name, Reader reader) {
    const auto call = [](Element*, void* stored) { return (*static_cast<Reader*>(stored))(); };
    add_read_handler(name, call, &readers_.emplace_back(std::move(reader)));
}

void StockElement::on_write(const String& name, Writer writer) {
    const auto call = [](const String& text, Element*, void* stored, ErrorHandler* errh) {
        return (*static_cast<Writer*>(stored))(text, errh);
    };
    add_write_handler(name, call, &writers_.emplace_back(std::move(writer)));
}

void StockElement::on_press(const String& name, const std::function<void()>& action) {
    on_write(name, [action](const String&, ErrorHandler*) {
        action();
        return 0;
    });
}

void StockElement::on_lookup(std::function<String(IPAddress)> answer) {
    lookup_ = std::move(answer);
    const auto call = [](int, String& text, Element* self, const Handler*, ErrorHandler* errh) {
        IPAddress address;
        if (!IPAddressArg::parse(text, address, self)) return errh->error("expected an IP address");
        text = static_cast<StockElement*>(self)->lookup_(address);
        return 0;
    };
    set_handler("lookup", Handler::f_read | Handler::f_read_param, call);
}

void StockElement::expose_count(Tally& count) {
    expose("count", count);
    on_press("reset_counts", [&count] { count.reset(); });
}

}  // namespace pawl::stock
