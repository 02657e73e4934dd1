#pragma once

#include <cstdint>
#include <string>

namespace sheaf::impl {

// As a part of a message, this prints the name that sheaf.h has for the value, or else the number.
struct Named {
  int32_t value;
};

// As a part of a message, this prints a descriptor's flags, such as "SHEAF_IN_PLACE | 4096".
struct NamedFlags {
  uint32_t bits;
};

std::string to_text(Named constant);
std::string to_text(NamedFlags flags);

}  // namespace sheaf::impl
