#pragma once

#include <click/string.hh>

class Element;

// Names that address parsers resolve. A name defined inside a compound element is visible only
// there, and hides the same name outside.
class NameInfo {
  public:
    enum DBType : uint32_t {
        T_ETHERNET_ADDR,  // 6 bytes.
        T_IP_ADDR,        // 4 bytes.
        T_IP_PREFIX,      // 8 bytes: the address, then the mask.
    };

    static bool define(uint32_t type, const Element* context, const String& name, const void* value,
                       size_t size);
    static bool query(uint32_t type, const Element* context, const String& name, void* value,
                      size_t size);
};
