#pragma once
// The part of Click's element API that `pawl` implements. Names and signatures are Click's, so
// that one element source builds for pawl, Click and FastClick.

#define PAWL_DRIVER 1
#define CLICK_USERLEVEL 1
#define HAVE_BATCH 1
#define HAVE_MULTITHREAD 1

#define CLICK_DECLS
#define CLICK_ENDDECLS
#define CLICK_USING_DECLS
#define CLICK_COLD __attribute__((cold))
#define CLICK_WARN_UNUSED_RESULT __attribute__((warn_unused_result))

class Element;

namespace pawl::driver {

// Makes an element class available to pipelines, under the name that its class_name() returns.
bool export_element(Element* (*make)()) noexcept;

}  // namespace pawl::driver

#define PAWL_PASTE_TOKENS(a, b) a##b
#define PAWL_PASTE(a, b) PAWL_PASTE_TOKENS(a, b)

// Takes one C++ class; repeat it for each class in a file.
#define EXPORT_ELEMENT(type)                                                \
    [[maybe_unused]] static const bool PAWL_PASTE(exported_, __COUNTER__) = \
        ::pawl::driver::export_element([]() -> Element* { return new (type); });
#define ELEMENT_PROVIDES(...)
#define ELEMENT_REQUIRES(...)
#define ELEMENT_MT_SAFE(...)
#define ELEMENT_LIBS(...)
