#pragma once
// package.mk puts this before each source of a package for Click. EXPORT_ELEMENT then registers its
// class as it does in `pawl`, and an element needs no header for click-buildtool to find.

#include <click/config.h>

#include <click/element.hh>

// Hidden, so that each package has a list of its own.
__attribute__((visibility("hidden"))) bool pawl_export(Element* (*make)(uintptr_t));

#define PAWL_PASTE_TOKENS(a, b) a##b
#define PAWL_PASTE(a, b) PAWL_PASTE_TOKENS(a, b)

#undef EXPORT_ELEMENT
#define EXPORT_ELEMENT(type)                                                \
    [[maybe_unused]] static const bool PAWL_PASTE(exported_, __COUNTER__) = \
        pawl_export([](uintptr_t) -> Element* { return new (type); });
