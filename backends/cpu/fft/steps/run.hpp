// How a plan starts the root of its steps.
#pragma once

#include "backends/common/plan.hpp"
#include "backends/cpu/fft/steps/step.hpp"
#include "backends/cpu/machine/upcoming.hpp"

namespace sheaf::impl::cpu::fft {

[[gnu::noinline]] inline void run_fetching(const Step& root, const std::byte* in, std::byte* out, Scratch scratch,
                                           const Upcoming& upcoming) {
  Prefetcher prefetcher(Prefetcher::Into::level2);
  aim(prefetcher, upcoming, root.work);
  scratch.prefetcher = &prefetcher;
  root.run(in, out, 1, scratch);
}

// Runs the whole of a plan, which meanwhile fetches what its caller will use next.
inline void run_root(const Step& root, const void* in, void* out, const Scratch& scratch, const Upcoming* upcoming) {
  const auto* from = static_cast<const std::byte*>(in);
  auto* to = static_cast<std::byte*>(out);
  upcoming == nullptr ? root.run(from, to, 1, scratch) : run_fetching(root, from, to, scratch, *upcoming);
}

}  // namespace sheaf::impl::cpu::fft
