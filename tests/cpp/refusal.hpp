#pragma once

#include <functional>
#include <sheaf/types.hpp>
#include <string>

#include "tests/support/catch.hpp"

// The message of the error that `call` throws.
inline std::string refusal(const std::function<void()>& call, sheaf_status status = SHEAF_INVALID_ARGUMENT) {
  try {
    call();
  } catch (const sheaf::Error& error) {
    CHECK(error.status() == status);
    return error.what();
  }
  return "no exception";
}
