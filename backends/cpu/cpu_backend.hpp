#pragma once

#include <memory>

#include "backends/common/backend.hpp"

// The CPU backend as the C interface sees it.
namespace sheaf::impl::cpu {

struct Machine;

int device_count();
std::shared_ptr<const Backend> make_backend(int device);
// One that plans for another processor. Its plans may execute only if this one has their instruction set.
std::shared_ptr<const Backend> make_backend_for(const Machine& machine);

// In order of preference. Each operation's folder defines its own.
template <class Problem>
Implementations<Problem> implementations();

}  // namespace sheaf::impl::cpu
