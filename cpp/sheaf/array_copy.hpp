#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sheaf/fft.hpp"
#include "sheaf/matrix.hpp"

namespace sheaf {

// To permute axes, give B's shape, and A's strides in B's order of axes.
struct ArrayCopyOptions {
  std::vector<int64_t> shape = {};      // empty: one element
  std::vector<int64_t> a_strides = {};  // empty: dense row-major
  std::vector<int64_t> b_strides = {};  // empty: dense row-major
  Op op = Op::none;                     // or Op::conjugate
  Flags flags = Flags::none;
};

// B = alpha·A, for two arrays of one shape and any rank.
template <Element From, Element To = From>
requires(ComplexElement<From> == ComplexElement<To>) class ArrayCopyPlan : public Plan {
 public:
  ArrayCopyPlan(const Handle& handle, const ArrayCopyOptions& options)
      : Plan(sheaf_array_copy_plan_create, handle,
             sheaf_array_copy_desc{sizeof(sheaf_array_copy_desc), static_cast<uint32_t>(options.flags), kDtype<From>,
                                   kDtype<To>, static_cast<int32_t>(options.op),
                                   static_cast<int32_t>(options.shape.size()), options.shape.data(),
                                   detail::optional_list("a_strides", options.a_strides, options.shape.size()),
                                   detail::optional_list("b_strides", options.b_strides, options.shape.size())}),
        a_(reach(SHEAF_OPERAND_A)),
        b_(reach(SHEAF_OPERAND_B)) {}

  void execute(Scalar alpha, std::span<const From> a, std::span<To> b, const Launch& launch = {}) const {
    check(sheaf_copy_execute(get(), &alpha, alpha.is_zero() ? nullptr : a_.origin("a", a), b_.origin("b", b),
                             detail::CLaunch(launch).get()));
  }
  void execute(std::span<const From> a, std::span<To> b, const Launch& launch = {}) const { execute(1, a, b, launch); }

 private:
  detail::Reach a_, b_;
};

}  // namespace sheaf
