#include "driver/control/staticthreadsched.hh"

#include <click/router.hh>

#include "driver/api/names.hh"

namespace pawl::driver {

int StaticThreadSched::configure(Vector<String>& conf, ErrorHandler* errh) {
    for (const String& argument : conf) {
        String target;
        uint16_t thread = 0;
        if (Args(this, errh)
                .push_back_words(argument)
                .read_mp("ELEMENT", target)
                .read_mp("THREAD", thread)
                .complete() < 0) {
            return -1;
        }
        if (thread >= click_max_cpu_ids()) {
            errh->warning("thread %d needs -j %d, so %<%s%> runs on thread 0", thread, thread + 1,
                          target.c_str());
        }
        if (!assign(target, thread)) return errh->error("no element named %<%s%>", target.c_str());
    }
    return 0;
}

bool StaticThreadSched::assign(const String& target, int thread) {
    const Element* named = router()->find(target, this);
    const String compound = String(enclosing_scopes(name().str()).front()) + target + '/';
    bool found = false;
    for (const Element* element : router()->elements()) {
        if (named ? element != named : !element->name().starts_with(compound)) continue;
        router()->set_home_thread_id(element, thread);
        found = true;
    }
    return found;
}

EXPORT_ELEMENT(StaticThreadSched)

}  // namespace pawl::driver
