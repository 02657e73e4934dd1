#include "backends/common/constant_names.hpp"

#include "sheaf.h"

namespace sheaf::impl {
namespace {

struct ConstantName {
  int32_t value;
  const char* name;
};

// The build writes kValueNames and kFlagNames from sheaf.h, so a new constant needs no entry here.
#include "backends/common/constant_names.inc"

}  // namespace

std::string to_text(Named constant) {
  for (const auto& [value, name] : kValueNames) {
    if (value == constant.value) return name;
  }
  return std::to_string(constant.value);
}

std::string to_text(NamedFlags flags) {
  std::string names;
  uint32_t unnamed = flags.bits;
  for (const auto& [bit, name] : kFlagNames) {
    if ((unnamed & bit) == 0) continue;
    unnamed &= ~bit;
    names += name;
    if (unnamed == 0) return names;
    names += " | ";
  }
  return names + std::to_string(unnamed);
}

}  // namespace sheaf::impl
