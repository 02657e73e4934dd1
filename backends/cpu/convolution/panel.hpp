#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/common/planner.hpp"
#include "backends/cpu/convolution/column_kernels.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {

// The passes of column_kernels.hpp for one length, with their tables.
class PanelPasses {
 public:
  // None if the length is prime, has a factor without a kernel, or makes a panel that is too large for the cache.
  static std::optional<PanelPasses> for_length(int64_t length, Real real, const Planner& planner);

  int64_t lanes() const { return lanes_; }
  int64_t buffer_bytes() const { return length_ * point_bytes_; }
  int64_t work() const { return 2 * length_ * std::ssize(radices_); }  // that all passes report
  std::string label() const;

  // The bins that the innermost butterflies give, one butterfly after the other.
  std::vector<int64_t> bins() const;
  int64_t innermost_radix() const { return radices_.back()->radix; }

  // The outermost passes, between interleaved columns in memory and the buffer. The second divides by the length.
  void enter(const ColumnRows& rows, const std::byte* in, std::byte* buffer, Prefetcher* prefetcher) const {
    radices_[0]->enter(passes_[0], rows, in, buffer, prefetcher);
  }
  void leave(const ColumnRows& rows, const std::byte* buffer, std::byte* out, Prefetcher* prefetcher) const {
    radices_[0]->leave(scaled_pass_, rows, buffer, out, prefetcher);
  }

  // All between them. `shared` says that one spectrum serves every lane.
  void convolve_inside(ColumnSpectrum where, const std::byte* spectrum, bool shared, std::byte* buffer,
                       Prefetcher* prefetcher) const;

  // All passes in the buffer, with a shared spectrum. They leave it unscaled, with real and imaginary parts exchanged.
  void convolve_whole(const ColumnSpectrum& where, const std::byte* spectrum, std::byte* buffer,
                      Prefetcher* prefetcher) const {
    radices_[0]->forward(passes_[0], buffer, 1, prefetcher);
    convolve_inside(where, spectrum, true, buffer, prefetcher);
    radices_[0]->inverse(passes_[0], buffer, 1, prefetcher);
  }

 private:
  PanelPasses(int64_t length, Real real, std::vector<const ColumnKernels*> radices, const Planner& planner);

  template <class T>
  void make_twiddles();

  int64_t length_, lanes_, point_bytes_;
  bool goes_depth_first_;
  const char* isa_;
  std::vector<const ColumnKernels*> radices_;  // at least two, outermost first
  AlignedArray<std::byte> table_;
  std::vector<ColumnPass> passes_;  // one for each radix but the innermost
  ColumnPass scaled_pass_{};
};

}  // namespace sheaf::impl::cpu
