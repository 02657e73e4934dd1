// What the one-launch DCT and convolution share. An item has two regions of shared memory: each FFT runs in place in
// one of them, and a pass that maps or multiplies goes from one to the other.
#pragma once

#include <vector>

#include "backends/common/convolution/problem.hpp"
#include "backends/common/dct/problem.hpp"
#include "backends/cuda/fft/shared_launch.hpp"

namespace sheaf::impl::cuda {

Attempt<DctProblem> plan_shared_dct(const DctProblem& problem, const Planner& planner);
Attempt<ConvolutionProblem> plan_shared_convolution(const ConvolutionProblem& problem, const Planner& planner);

// A scalar's slot in an item, and its offset from the item's start in memory. Both add up over the axes.
struct Spot {
  int64_t slot, offset;
};
using Spots = std::vector<Spot>;

// Every sum of one from each.
Spots sums_of(const Spots& outer, const Spots& inner);

class ItemProgram : public SharedProgram {
 public:
  // `batch` is outermost first, with strides in bytes.
  ItemProgram(Real real, const Axes<SharedBatchAxis>& batch, int64_t item_scalars, const DeviceLimits& limits);

  // Why no such program can run, or null. Nothing else may be called on one that cannot.
  const char* refusal() const { return refusal_; }

  // The slots of these spots, in one item of a group after the other.
  std::vector<int> in_every_item(const Spots& spots) const;

  // Sets what is loaded or stored. False if an offset does not fit in 32 bits.
  bool transfer(bool in, Spots spots);

  template <class Task>
  void add_pass(SharedPassKind kind, const std::vector<Task>& tasks) {
    arguments.passes[arguments.pass_count++] = {kind,    static_cast<int>(tasks.size()), add_table(tasks), 0, kNoTable,
                                                kNoTable};
  }

 private:
  const char* refusal_ = nullptr;
};

inline constexpr Decline kTooFarApart{"a group of items spans more scalars than 32 bits count"};
inline constexpr Decline kTooManyPasses{"there are more passes than the kernel takes"};

}  // namespace sheaf::impl::cuda
