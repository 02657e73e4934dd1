#pragma once

#include <memory>

#include "backends/common/backend.hpp"

namespace sheaf::impl::cuda {

int device_count();
std::shared_ptr<const Backend> make_backend(int ordinal);

// In order of preference.
template <class Problem>
Implementations<Problem> implementations();

}  // namespace sheaf::impl::cuda
