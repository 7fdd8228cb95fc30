#include <click/config.h>

#include "elements/ftc/nat/ftc_ip_rewriter_patterns.hh"

#include <click/confparse.hh>
#include <click/error.hh>
#include <click/router.hh>
#include <stdexcept>

#include "elements/ftc/nat/rewriter_args.hh"

CLICK_DECLS

namespace {

// "a/b" for "a/b/c", and nothing for "a".
String scope_of(const String& name) {
    return name.substring(0, std::max(name.find_right('/'), 0));
}

}  // namespace

int FTCIPRewriterPatterns::configure(Vector<String>& conf, ErrorHandler* errh) {
    for (String text : conf) {
        const String label = cp_shift_spacevec(text);
        Vector<String> words;
        cp_spacevec(text, words);
        try {
            if (find_in(scope_of(name()), label, this) != nullptr) reject_setting("defined twice");
            patterns_[label.c_str()] = RewriterParser(this).pattern(words, name() + " " + label);
        } catch (const std::invalid_argument& error) {
            return errh->error("pattern '%s': %s", label.c_str(), error.what());
        }
    }
    return 0;
}

const pawl::nat::Pattern* FTCIPRewriterPatterns::find(const String& name, const Element* user) {
    String scope = user->name();
    do {
        scope = scope_of(scope);
        if (const auto* pattern = find_in(scope, name, user)) return pattern;
    } while (!scope.empty());
    return nullptr;
}

const pawl::nat::Pattern* FTCIPRewriterPatterns::find_in(const String& scope, const String& name,
                                                         const Element* user) {
    for (Element* element : user->router()->elements()) {
        auto* holder = static_cast<FTCIPRewriterPatterns*>(element->cast("FTCIPRewriterPatterns"));
        if (holder == nullptr || scope_of(holder->name()) != scope) continue;
        const auto found = holder->patterns_.find(name.c_str());
        if (found != holder->patterns_.end()) return &found->second;
    }
    return nullptr;
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCIPRewriterPatterns)
