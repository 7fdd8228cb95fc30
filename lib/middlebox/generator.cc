#include "lib/middlebox/generator.hh"

namespace pawl::middlebox {

Generator::Generator(const std::string& name, size_t state_size, Sharing sharing)
    : sharing_(sharing) {
    const size_t first_size = std::min(state_size, piece_size);
    whole_pieces_ = (state_size - first_size) / piece_size;
    first_ = {name + "first", 1, first_size, Sharing::max_variables};
    whole_ = {name + "whole", 2, piece_size, Sharing::max_variables * whole_pieces_};
    last_ = {name + "last", 1, (state_size - first_size) % piece_size, Sharing::max_variables};
}

void Generator::write(state::Transaction& transaction) const {
    std::array<uint8_t, 2> key = {sharing_.variable_of(transaction), 0};
    const Bytes variable = Bytes(key).first(1);
    const std::optional<Bytes> before = transaction.get_raw(first_, variable);
    const uint64_t count = (before ? load<uint64_t>(*before, 0) : 0) + 1;

    std::array<uint8_t, piece_size> buffer;
    const MutableBytes piece = MutableBytes(buffer).first(first_.id().value_size());
    std::ranges::fill(piece, static_cast<uint8_t>(count));
    for (; key[1] < whole_pieces_; ++key[1]) transaction.put_raw(whole_, key, piece);
    if (const size_t odd = last_.id().value_size()) {
        transaction.put_raw(last_, variable, piece.first(odd));
    }
    store<uint64_t>(piece, 0, count);
    transaction.put_raw(first_, variable, piece);
}

uint64_t Generator::count(state::Store& store) const {
    uint64_t total = 0;
    for (size_t index = 0; index < state::partition_count; ++index) {
        const std::lock_guard lock(store.partition(index));
        store.shelf(first_.id()).maps[index].for_each([&](Bytes, Bytes value) {
            total += load<uint64_t>(value, 0);
        });
    }
    return total;
}

}  // namespace pawl::middlebox
