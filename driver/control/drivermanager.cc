#include "driver/control/drivermanager.hh"

#include <cstdio>
#include <map>

#include "driver/api/scan.hh"
#include "driver/control/handler_call.hh"
#include "driver/lang/variables.hh"
#include "driver/runtime/run_failure.hh"
#include "driver/runtime/wiring.hh"

namespace pawl::driver {

int DriverManager::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (!router()->scheduler().set_stop_policy(this)) {
        return errh->error("a pipeline can have only one DriverManager");
    }
    for (const String& text : conf) {
        if (text) add_instruction(text, errh);
    }
    if (script_.empty()) script_.push_back({Verb::pause, {}});
    return 0;
}

void DriverManager::add_instruction(String text, ErrorHandler* errh) {
    static const std::map<String, Verb> verbs = {
        {"pause", Verb::pause},    {"wait_stop", Verb::pause}, {"wait", Verb::wait},
        {"wait_time", Verb::wait}, {"wait_for", Verb::wait},   {"write", Verb::write},
        {"read", Verb::read},      {"print", Verb::print},     {"printn", Verb::printn},
        {"stop", Verb::stop}};
    const String word = cp_shift_spacevec(text);
    const auto found = verbs.find(word);
    if (found == verbs.end()) {
        errh->error("unsupported instruction %<%s%>", word.c_str());
        return;
    }
    Instruction instruction{word == "wait" && !text ? Verb::pause : found->second, text};
    Args args(this, errh);
    if (text) args.push_back(text);
    switch (instruction.verb) {
        case Verb::pause: args.read_p("COUNT", instruction.count).complete(); break;
        case Verb::wait: args.read_mp("TIME", instruction.time).complete(); break;
        case Verb::stop: args.complete(); break;
        default: break;
    }
    script_.push_back(instruction);
}

int DriverManager::initialize(ErrorHandler*) {
    timer_.initialize(this);
    timer_.schedule_now();
    return 0;
}

void DriverManager::run_timer(Timer*) {
    const Scheduler::Exclusive alone(router()->scheduler());
    // A request to stop may have moved the script on while this thread waited for the others.
    if (!timer_.scheduled() && requests_awaited_ == 0) resume();
}

void DriverManager::stop_requested() {
    if (!started_) resume();
    if (requests_awaited_ > 0 && --requests_awaited_ > 0) return;
    resume();
}

void DriverManager::interrupted() {
    hurrying_ = true;
    resume();
}

// Runs up to the next instruction that waits.
void DriverManager::resume() {
    started_ = true;
    timer_.unschedule();
    while (next_ < script_.size()) {
        PrefixErrorHandler errh(ErrorHandler::default_handler(), describe(*this) + ": ");
        perform(script_[next_++], &errh);
        if (errh.nerrors() > 0) run_failed = true;
        if (!hurrying_ && (timer_.scheduled() || requests_awaited_ > 0)) return;
    }
    router()->scheduler().stop();
}

void DriverManager::perform(const Instruction& instruction, ErrorHandler* errh) {
    switch (instruction.verb) {
        case Verb::pause: requests_awaited_ = instruction.count; break;
        case Verb::wait: timer_.schedule_after(instruction.time); break;
        case Verb::write: write(instruction.operand, errh); break;
        case Verb::read: read(instruction.operand, errh); break;
        case Verb::print: print(instruction.operand, true, errh); break;
        case Verb::printn: print(instruction.operand, false, errh); break;
        case Verb::stop: next_ = script_.size(); break;
    }
}

void DriverManager::write(const String& operand, ErrorHandler* errh) {
    String value = expand(operand, errh);
    const HandlerRef found =
        require_handler(*this, cp_shift_spacevec(value), Handler::f_write, errh);
    if (errh->nerrors() == 0) found.handler->call_write(value, found.element, errh);
}

void DriverManager::read(const String& operand, ErrorHandler* errh) {
    String call = expand(operand, errh);
    const String value = call_read(*this, call, errh);
    if (errh->nerrors() == 0)
        click_chatter("%s:\n%s", cp_shift_spacevec(call).c_str(), value.c_str());
}

void DriverManager::print(String operand, bool newline, ErrorHandler* errh) {
    const bool append = operand.starts_with(">>");
    String path = "-";
    if (operand.starts_with(">")) {
        operand = operand.substring(append ? 2 : 1);
        path = cp_unquote(expand(cp_shift_spacevec(operand), errh));
    }
    const bool is_call =
        operand && !is_digit(operand[0]) && (is_word_char(operand[0]) || operand[0] == '@');
    operand = expand(operand, errh);
    String text = is_call ? call_read(*this, operand, errh) : cp_unquote(operand);
    if (errh->nerrors() > 0) return;
    if (newline) text = text ? as_line(text) : "\n";

    FILE* file = path == "-" ? stdout : std::fopen(path.c_str(), append ? "ab" : "wb");
    const size_t size = text.length();
    if (!file || std::fwrite(text.data(), 1, size, file) != size || std::fflush(file) != 0) {
        errh->error("cannot write %<%s%>: %s", path.c_str(), strerror(errno));
    }
    if (file && file != stdout) std::fclose(file);
}

String DriverManager::expand(const String& text, ErrorHandler* errh) const {
    return substitute(text.str(), [&](const std::string& call, char bracket) {
        return bracket == '(' ? std::optional(call_read(*this, call, errh).str()) : std::nullopt;
    });
}

EXPORT_ELEMENT(DriverManager)

}  // namespace pawl::driver
