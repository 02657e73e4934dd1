#pragma once

#include <atomic>
#include <memory>

#include "backends/common/planner.hpp"

// Settings are atomic because one thread may change them while another plans.
struct sheaf_handle {
  // A pool is two words, so it is published through a pointer. All that were ever set live as long as the handle.
  struct KnownPool {
    sheaf::impl::HostPool pool;
    const KnownPool* earlier;
  };

  explicit sheaf_handle(std::shared_ptr<const sheaf::impl::Backend> on, bool is_verbose = false)
      : backend(std::move(on)), verbose(is_verbose), isa(backend->traits().best_isa) {}
  ~sheaf_handle();

  sheaf::impl::Settings settings() const {
    const int chosen = threads;
    const KnownPool* lent = pool;
    return {.threads = chosen != 0 && backend->on_host() ? chosen : backend->default_threads(),
            .isa = isa,
            .named = named,
            .way = way,
            .reproducible = reproducible,
            .verbose = verbose,
            .host_pool = lent != nullptr ? lent->pool : sheaf::impl::HostPool{}};
  }

  std::shared_ptr<const sheaf::impl::Backend> backend;
  bool verbose;
  std::atomic<int> threads{0};
  std::atomic<int> isa;
  std::atomic<uint64_t> named{0};
  std::atomic<int> way{-1};
  std::atomic<bool> reproducible{false};
  std::atomic<const KnownPool*> pool{nullptr}, known_pools{nullptr};
};
