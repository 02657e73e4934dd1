#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "sheaf/fft.hpp"

namespace sheaf {

// sheaf.h defines each.
enum class ConvolutionMode : int32_t {
  full = SHEAF_CONVOLVE_FULL,
  same = SHEAF_CONVOLVE_SAME,
  valid = SHEAF_CONVOLVE_VALID,
  circular = SHEAF_CONVOLVE_CIRCULAR,
};

struct ConvolutionOptions {
  std::vector<int64_t> shape = {};         // of the input
  std::vector<int64_t> kernel_shape = {};  // of the same rank, in samples; along a batch axis, 1 broadcasts
  ConvolutionMode mode = ConvolutionMode::full;
  std::vector<int64_t> axes = {};            // empty: the last one
  std::vector<int64_t> in_strides = {};      // empty: dense row-major
  std::vector<int64_t> kernel_strides = {};  // empty: dense row-major
  std::vector<int64_t> out_strides = {};     // empty: dense row-major
  Flags flags = Flags::none;
};

// `Kernel` is T for a kernel of samples. See Convolution and ConvolutionBySpectrum below.
template <Element T, Element Kernel, uint32_t KernelFlag>
class ConvolutionPlan : public Plan {
 public:
  ConvolutionPlan(const Handle& handle, const ConvolutionOptions& options)
      : ConvolutionPlan(handle, described(options)) {}

  const std::vector<int64_t>& output_shape() const { return output_shape_; }

  // The least size of each span.
  size_t input_size() const { return in_.size(sizeof(T)); }
  size_t kernel_size() const { return kernel_.size(sizeof(Kernel)); }
  size_t output_size() const { return out_.size(sizeof(T)); }
  size_t prepared_bytes() const { return prepared_.size(1); }

  // `in` and `out` may be the same memory.
  void execute(std::span<const T> in, std::span<const Kernel> kernel, std::span<T> out,
               const Launch& launch = {}) const {
    check(sheaf_convolution_execute(get(), in_.origin("in", in), kernel_.origin("kernel", kernel),
                                    out_.origin("out", out), detail::CLaunch(launch).get()));
  }

  // The same in two steps, for a kernel that serves many calls. `prepared` is aligned to 16 bytes.
  void prepare(std::span<const Kernel> kernel, std::span<std::byte> prepared, const Launch& launch = {}) const {
    check(sheaf_convolution_prepare(get(), kernel_.origin("kernel", kernel), prepared_.origin("prepared", prepared),
                                    detail::CLaunch(launch).get()));
  }
  void execute_prepared(std::span<const T> in, std::span<const std::byte> prepared, std::span<T> out,
                        const Launch& launch = {}) const {
    check(sheaf_convolution_execute_prepared(get(), in_.origin("in", in), prepared_.origin("prepared", prepared),
                                             out_.origin("out", out), detail::CLaunch(launch).get()));
  }

 private:
  static sheaf_convolution_desc described(const ConvolutionOptions& options) {
    const size_t rank = options.shape.size();
    return {.struct_size = sizeof(sheaf_convolution_desc),
            .flags = (static_cast<uint32_t>(options.flags) & ~uint32_t{SHEAF_KERNEL_SPECTRUM}) | KernelFlag,
            .mode = static_cast<int32_t>(options.mode),
            .dtype = kDtype<T>,
            .rank = static_cast<int32_t>(rank),
            .axis_count = options.axes.empty() ? 1 : static_cast<int32_t>(options.axes.size()),
            .shape = options.shape.data(),
            .kernel_shape = detail::optional_list("kernel_shape", options.kernel_shape, rank),
            .axes = options.axes.empty() ? nullptr : options.axes.data(),
            .in_strides = detail::optional_list("in_strides", options.in_strides, rank),
            .kernel_strides = detail::optional_list("kernel_strides", options.kernel_strides, rank),
            .out_strides = detail::optional_list("out_strides", options.out_strides, rank)};
  }

  ConvolutionPlan(const Handle& handle, const sheaf_convolution_desc& descriptor)
      : Plan(sheaf_convolution_plan_create, handle, descriptor),
        in_(reach(SHEAF_OPERAND_IN)),
        kernel_(reach(SHEAF_OPERAND_KERNEL)),
        prepared_(reach(SHEAF_OPERAND_PREPARED)),
        out_(reach(SHEAF_OPERAND_OUT)),
        output_shape_(static_cast<size_t>(descriptor.rank)) {
    check(sheaf_convolution_output_shape(&descriptor, output_shape_.data()));
  }

  detail::Reach in_, kernel_, prepared_, out_;
  std::vector<int64_t> output_shape_;
};

template <Element T>
using Convolution = ConvolutionPlan<T, T, 0>;

// The kernel is given by its FFT, which is a half spectrum if T is real.
template <Element T>
using ConvolutionBySpectrum =
    ConvolutionPlan<T, std::conditional_t<ComplexElement<T>, T, Complex<T>>, SHEAF_KERNEL_SPECTRUM>;

}  // namespace sheaf
