// Bump(KEY...) changes its packet in ways that would show if they were made twice, and then adds
// one to each key's record. Replies take the keys in reverse, so the two directions deadlock.

#include <click/config.h>

#include <click/args.hh>
#include <thread>

#include "elements/ftc/ftc_element.hh"

class Bump final : public FTCElement {
    const char* class_name() const override { return "Bump"; }

    int configure(Vector<String>& conf, ErrorHandler*) override {
        for (const String& word : conf) {
            if (!IntArg().parse(word, keys_.emplace_back())) return -1;
        }
        records_ = {table_name("records"), keys_.size()};
        return 0;
    }

    int process(Transaction& transaction, FTCPacket& packet) override {
        attempts_.add(1);
        const uint8_t paint = packet.get()->anno_u8(paint_offset) + 1;
        packet.get()->set_anno_u8(paint_offset, paint);
        packet.get()->take(1);
        uint8_t* data = packet.writable()->data();
        ++data[0];
        data[1] = paint;
        for (size_t step = 0; step < keys_.size(); ++step) {
            const uint32_t key = keys_[packet.port() == 0 ? step : keys_.size() - 1 - step];
            transaction.put(records_, key, transaction.get(records_, key).value_or(0) + 1);
            std::this_thread::yield();  // So that the threads meet, even on one core.
        }
        return packet.port();
    }

    void add_handlers() override {
        FTCElement::add_handlers();
        attempts_.expose(this, "attempts");
        add_read_handler("sum", [](Element* element, void*) {
            auto* self = static_cast<Bump*>(element);
            uint64_t sum = 0;
            self->store()->scan(self->records_, [&](uint32_t, uint64_t value) { sum += value; });
            return String(sum);
        });
    }

    static constexpr int paint_offset = 16;

    std::vector<uint32_t> keys_;
    Table<uint32_t, uint64_t> records_;
    pawl::HandlerCounter attempts_;
};

EXPORT_ELEMENT(Bump)
