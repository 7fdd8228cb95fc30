#include "lib/ftc/control_request.hh"

#include <fmt/format.h>
#include <sodium.h>

#include "lib/base/archive.hh"
#include "lib/base/digits.hh"

namespace pawl::ftc::control {
namespace {

constexpr Epoch max_epoch = (Epoch{1} << 53) - 1;  // JSON's numbers are exact up to here.
constexpr uint8_t report_version = 1;

[[noreturn]] void reject(const std::string& why) {
    throw Failure("request", why);
}

Report parse_report(std::string_view hex) {
    std::vector<uint8_t> bytes(hex.size() / 2 + 1);
    size_t size = 0;
    if (sodium_hex2bin(bytes.data(), bytes.size(), hex.data(), hex.size(), nullptr, &size,
                       nullptr) != 0) {
        throw DecodeError("it is not in hex");
    }
    Reader in(Bytes(bytes).first(size));
    if (in.read<uint8_t>() != report_version) throw DecodeError("it is of another version");
    auto report = in.read<Report>();
    in.expect_end();
    if (!report.shape.is_valid()) throw DecodeError("no chain has that shape");
    return report;
}

}  // namespace

std::string to_hex(const Report& report) {
    Writer out;
    out(report_version, report);
    return fmt::format("{:02x}", fmt::join(out.bytes(), ""));
}

std::string_view RequestReader::word() {
    const std::string_view found = rest_.substr(0, rest_.find(' '));
    if (found.empty()) reject("a word is missing");
    rest_.remove_prefix(std::min(found.size() + 1, rest_.size()));
    return found;
}

uint64_t RequestReader::number(uint64_t max) {
    const auto value = parse_digits<uint64_t>(word());
    if (!value || *value > max) reject(fmt::format("expected a number from 0 to {}", max));
    return *value;
}

Epoch RequestReader::epoch() {
    return number(max_epoch);
}

Mode RequestReader::mode() {
    const std::string_view name = word();
    if (name == "start") return Mode::start;
    if (name == "recover") return Mode::recover;
    if (name == "accept-loss") return Mode::accept_loss;
    reject("expected start, recover or accept-loss");
}

Roster RequestReader::roster() {
    Roster roster;
    std::vector<Report>* list = &roster.ring;
    while (!rest_.empty()) {
        const std::string_view next = word();
        if (next == "donors" && list == &roster.ring) {
            list = &roster.donors;
            continue;
        }
        try {
            list->push_back(parse_report(next));
        } catch (const DecodeError& error) {
            reject(fmt::format("a report is unreadable: {}", error.what()));
        }
    }
    return roster;
}

void RequestReader::expect_end() const {
    if (!rest_.empty()) reject("there are too many words");
}

}  // namespace pawl::ftc::control
