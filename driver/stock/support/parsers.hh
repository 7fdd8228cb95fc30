#pragma once

#include <click/args.hh>

namespace pawl::stock {

// The name or offset of an annotation of a given size.
class AnnotationArg {
  public:
    explicit AnnotationArg(int size) : size_(size) {}
    bool parse(const String& text, int& offset, const ArgContext& context) const;

  private:
    int size_;
};

// IP addresses separated by spaces.
struct AddressListArg {
    static bool parse(const String& text, Vector<IPAddress>& result, const ArgContext& context);
};

Vector<String> split_words(const String& text);

}  // namespace pawl::stock
