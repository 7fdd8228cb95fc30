#include <click/config.h>
#include <click/args.hh>

#include <algorithm>
#include <cerrno>

#include "driver/api/scan.hh"

namespace {

// The keyword of "KEYWORD value". Empty if the argument has another shape.
String keyword_of(const String& argument, String& value) {
    String keyword;
    const bool shaped = cp_keyword(argument, &keyword, &value) && value;
    const bool named =
        shaped && pawl::driver::is_word_char(keyword[0]) && !pawl::driver::is_digit(keyword[0]);
    return named ? keyword : String();
}

}  // namespace

Args::Args(const Vector<String>& conf, const Element* context, ErrorHandler* errh)
    : ArgContext(context, errh), own_conf_(conf) {}

Args::~Args() {
    for (Assignment* assignment : staged_) delete assignment;
}

Args& Args::bind(Vector<String>& conf) {
    conf_ = &conf;
    uses_.clear();
    return *this;
}

Args& Args::push_back(const String& argument) {
    conf_->push_back(argument);
    return *this;
}

Args& Args::push_back_words(const String& text) {
    cp_spacevec(text, *conf_);
    return *this;
}

Args& Args::push_back_args(const String& text) {
    cp_argvec(text, *conf_);
    return *this;
}

bool Args::take(const char* keyword, int flags, String& text) {
    keyword_ = keyword;
    complained_ = false;
    uses_.resize(conf_->size(), Use::unread);

    // Positional arguments end at the first one that was read by its keyword.
    const auto next = std::ranges::find_if(uses_, [](Use use) { return use != Use::by_position; });
    bool found = false;
    String value;
    for (int i = 0; i < conf_->size() && !(found && (flags & first_match)); ++i) {
        if (uses_[i] != Use::unread || keyword_of((*conf_)[i], value) != keyword) continue;
        uses_[i] = Use::by_keyword;
        text = value;
        found = true;
    }
    if ((flags & positional) && next != uses_.end() && *next == Use::unread) {
        const String& argument = (*conf_)[next - uses_.begin()];
        if (!keyword_of(argument, value) || (!found && (flags & mandatory))) {
            *next = Use::by_position;
            if (!found) text = argument;
            found = true;
        }
    }
    text_ = text;
    if (found && text) return true;
    if (flags & mandatory) {
        error("required argument missing");
        ok_ = false;
    }
    return false;
}

bool Args::judge(bool parsed) {
    if (!parsed && !complained_) {
        const char* hint = text_.starts_with("$") ? " (is the variable defined?)" : "";
        error("invalid value %<%s%>%s", text_.c_str(), hint);
    }
    ok_ &= parsed;
    return parsed;
}

int Args::execute() {
    if (!ok_) return -EINVAL;
    for (Assignment* assignment : staged_) {
        assignment->commit();
        delete assignment;
    }
    staged_.clear();
    return 0;
}

int Args::consume() {
    uses_.resize(conf_->size(), Use::unread);
    Vector<String> unread;
    for (int i = 0; i < conf_->size(); ++i) {
        if (uses_[i] == Use::unread) unread.push_back((*conf_)[i]);
    }
    *conf_ = std::move(unread);
    uses_.clear();
    return execute();
}

int Args::complete() {
    keyword_ = nullptr;
    uses_.resize(conf_->size(), Use::unread);
    for (int i = 0; i < conf_->size(); ++i) {
        if (uses_[i] != Use::unread) continue;
        String value;
        if (const String keyword = keyword_of((*conf_)[i], value)) {
            error("%s: unknown argument", keyword.c_str());
        } else {
            error("too many arguments: %<%s%>", (*conf_)[i].c_str());
        }
        ok_ = false;
    }
    return execute();
}
