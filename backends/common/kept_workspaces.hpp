#pragma once

#include <cstdint>

#include "backends/common/backend.hpp"

// Host workspaces that are kept between executions, because fresh pages cost more than the work done in them. All plans
// share them, so their number follows the calls in progress and not the plans.
namespace sheaf::impl {

// A kept block of at least that size, or else a new one.
void* take_workspace(const Backend& host, int64_t bytes);
// `bytes` is what the block was taken for.
void keep_workspace(const Backend& host, void* block, int64_t bytes) noexcept;
// Frees the kept blocks of about that size. Each plan calls this when it is destroyed, so none outlives its last user.
void drop_workspaces(const Backend& host, int64_t bytes) noexcept;

}  // namespace sheaf::impl
