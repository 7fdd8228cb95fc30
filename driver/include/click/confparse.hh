#pragma once

#include <click/string.hh>
#include <click/vector.hh>

// Appends the comma-separated arguments of `text`, without comments or surrounding space.
void cp_argvec(const String& text, Vector<String>& arguments);
String cp_unargvec(const Vector<String>& arguments);

// Appends the space-separated words of `text`. Quotes group words, and are kept.
void cp_spacevec(const String& text, Vector<String>& words);
// Removes the first word of `text` and returns it.
String cp_shift_spacevec(String& text);

// Removes comments and surrounding space.
String cp_uncomment(const String& text);
// Removes comments and one level of quoting, and decodes escapes and \<hex>.
String cp_unquote(const String& text);
// The inverse of cp_unquote.
String cp_quote(const String& text);

// Splits "KEYWORD rest". False if `text` does not start with a keyword.
bool cp_keyword(const String& text, String* keyword, String* rest = nullptr);
