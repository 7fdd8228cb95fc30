#pragma once

class Element;

namespace pawl::driver {

extern const char version[];

// The handlers that every element has, and those that belong to no element.
void add_element_handlers(Element& element);
void add_global_handlers(Element& root);

}  // namespace pawl::driver
