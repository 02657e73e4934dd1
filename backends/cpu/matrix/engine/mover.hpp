// One step of a pipeline: the kernel that takes a box from one place to another, and a shuffle where that is faster.
#pragma once

#include <array>

#include "backends/common/portable.hpp"
#include "backends/cpu/machine/machine.hpp"
#include "backends/cpu/matrix/kernels/kernels.hpp"

namespace sheaf::impl::cpu {

class Mover {
 public:
  enum class Method : uint8_t { none, rows, elements, strips, small_squares };

  // With no `sources` it only keeps bits. Rows take their kernel for computing from the caller.
  void choose(Method method, ElementType type, int sources, int isa, BoxKernel computing_rows = nullptr);

  // Looks for a shuffle for boxes like this one. If `in_place`, each item's source may be its output.
  void plan_shuffle(const Box& typical, bool in_place, const Machine& machine);

  Method method() const { return method_; }
  bool can(bool keep_bits) const { return kernels_[keep_bits] != nullptr; }

  SHEAF_ALWAYS_INLINE void run(const Box& box, const KernelContext& context, bool keep_bits = true) const {
    if (method_ == Method::rows) return run_rows(box, context, kernels_[keep_bits]);
    if (shuffles_[keep_bits] != nullptr && shuffle_serves(box)) return run_shuffle(box, context, keep_bits);
    kernels_[keep_bits](box, context);
  }

  const char* name() const;

 private:
  static void run_rows(Box box, const KernelContext& context, BoxKernel kernel);
  bool shuffle_serves(const Box& box) const;
  void run_shuffle(const Box& box, const KernelContext& context, bool keep_bits) const;
  double cycles_per_element(const Box& box, const MatrixCosts& costs) const;

  Method method_ = Method::none;
  bool in_place_ = false;
  ElementType type_;
  int sources_ = 0;
  std::array<BoxKernel, 2> kernels_{};  // that computes, and that keeps bits
  std::array<ShuffleKernel, 2> shuffles_{};
  Shuffle shuffle_;
  std::array<int64_t, 3> in_strides_, out_strides_;  // that the shuffle was made for, in the order of kBoxAxes
};

}  // namespace sheaf::impl::cpu
