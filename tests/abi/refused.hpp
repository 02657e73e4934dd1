#pragma once

#include <sheaf.h>

#include <string>

#include "tests/support/catch.hpp"

namespace sheaf::test {

inline void check_refused(sheaf_status status, const std::string& words) {
  const std::string message = sheaf_last_error();
  INFO("expected a refusal that names " << words << "; the last error is: " << message);
  CHECK(status == SHEAF_INVALID_ARGUMENT);
  CHECK(message.find(words) != std::string::npos);
}

}  // namespace sheaf::test
