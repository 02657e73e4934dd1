#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "sheaf/fft.hpp"

namespace sheaf {

// sheaf.h defines each.
enum class DctKind : int32_t {
  dct1 = SHEAF_DCT_I,
  dct2 = SHEAF_DCT_II,
  dct3 = SHEAF_DCT_III,
  dct4 = SHEAF_DCT_IV,
  dst1 = SHEAF_DST_I,
  dst2 = SHEAF_DST_II,
  dst3 = SHEAF_DST_III,
  dst4 = SHEAF_DST_IV,
};

struct DctOptions {
  std::vector<int64_t> shape = {};               // of the input
  std::vector<DctKind> kinds = {DctKind::dct2};  // one for all axes, or one for each
  std::vector<int64_t> axes = {};                // empty: the last ones, as many as there are kinds or lengths
  std::vector<int64_t> lengths = {};             // empty: the input's extents
  std::vector<int64_t> in_strides = {};          // empty: dense row-major
  std::vector<int64_t> out_strides = {};         // empty: dense row-major
  Scaling scaling = Scaling::none;
  double scale = 0;  // only with Scaling::custom
  Flags flags = Flags::none;
};

namespace detail {

struct DescribedDct {
  DescribedDct(int32_t precision, const DctOptions& options) {
    const size_t rank = options.shape.size();
    const size_t axis_count =
        options.axes.empty() ? std::max(options.kinds.size(), options.lengths.size()) : options.axes.size();
    for (const DctKind kind : options.kinds) kinds.push_back(static_cast<int32_t>(kind));
    if (kinds.size() == 1) kinds.resize(axis_count, static_cast<int32_t>(options.kinds[0]));
    desc = {.struct_size = sizeof desc,
            .flags = static_cast<uint32_t>(options.flags),
            .kind = 0,
            .precision = precision,
            .rank = static_cast<int32_t>(rank),
            .axis_count = static_cast<int32_t>(axis_count),
            .shape = options.shape.data(),
            .axes = optional_list("axes", options.axes, axis_count),
            .lengths = optional_list("lengths", options.lengths, axis_count),
            .in_strides = optional_list("in_strides", options.in_strides, rank),
            .out_strides = optional_list("out_strides", options.out_strides, rank),
            .scaling = static_cast<int32_t>(options.scaling),
            .reserved = 0,
            .scale = options.scale,
            .kinds = optional_list("kinds", kinds, axis_count)};
  }

  std::vector<int32_t> kinds;
  sheaf_dct_desc desc{};
};

}  // namespace detail

// Cosine and sine transforms.
template <RealElement Real>
class Dct : public Plan {
 public:
  Dct(const Handle& handle, const DctOptions& options)
      : Dct(handle, detail::DescribedDct(kDtype<Real>, options).desc) {}

  const std::vector<int64_t>& output_shape() const { return output_shape_; }

  // The least size of each span.
  size_t input_size() const { return in_.size(sizeof(Real)); }
  size_t output_size() const { return out_.size(sizeof(Real)); }

  // The two may be the same memory.
  void execute(std::span<const Real> in, std::span<Real> out, const Launch& launch = {}) const {
    check(sheaf_dct_execute(get(), in_.origin("in", in), out_.origin("out", out), detail::CLaunch(launch).get()));
  }

 private:
  Dct(const Handle& handle, const sheaf_dct_desc& descriptor)
      : Plan(sheaf_dct_plan_create, handle, descriptor),
        in_(reach(SHEAF_OPERAND_IN)),
        out_(reach(SHEAF_OPERAND_OUT)),
        output_shape_(static_cast<size_t>(descriptor.rank)) {
    check(sheaf_dct_output_shape(&descriptor, output_shape_.data()));
  }

  detail::Reach in_, out_;
  std::vector<int64_t> output_shape_;
};

}  // namespace sheaf
