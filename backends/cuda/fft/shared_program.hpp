#pragma once

#include <cstddef>
#include <vector>

#include "backends/common/fft/problem.hpp"
#include "backends/cuda/fft/shared_kernel.hpp"

namespace sheaf::impl::cuda {

// Where the complex line along one axis lies in shared memory. Its index is split into a digit for each pass, and
// odd strides spread runs over the banks: for each axis, and for each digit of the last.
struct SlotAxis {
  int length = 1;                     // half of an even real length
  std::vector<int> radices, strides;  // the most significant digit first
  int nyquist = 0;                    // the extra slot of an even real length
  int span = 0;                       // the stride of whatever comes next

  int input_slot(int index) const;
  int output_slot(int index) const;  // of the forward transform
};

// For a problem whose lengths have no factor above 7, and whose size is below kMostSharedScalars.
std::vector<SlotAxis> lay_out_slots(const FftProblem& problem);

// The kernel's arguments, without the pointers, and its tables.
struct SharedProgram {
  SharedFftArguments arguments{};
  std::vector<std::byte> tables;

  // Returns the table's offset.
  template <class T>
  int add_table(const std::vector<T>& table) {
    constexpr int kAlignment = 16;
    const int64_t offset = round_up(std::ssize(tables), kAlignment);
    const auto* first = reinterpret_cast<const std::byte*>(table.data());
    tables.resize(offset);
    tables.insert(tables.end(), first, first + table.size() * sizeof(T));
    return static_cast<int>(offset);
  }

  // `batch` is outermost first, and a group is `items` along its last axis.
  void set_batch(const Axes<SharedBatchAxis>& batch, int items);
};

// Offsets within a group of `items` must fit in 32 bits.
SharedProgram compile_shared_fft(const FftProblem& problem, const std::vector<SlotAxis>& axes, int items);

// An FFT in the middle of a longer program: other passes fill its slots and read them.
class InnerFft {
 public:
  InnerFft(FftKind kind, Real real, const Axes<int64_t>& lengths);

  const FftProblem& problem() const { return problem_; }
  int scalars() const { return 2 * axes_[0].span; }  // of one transform
  int pass_count() const;
  // The part that an index along one axis adds to the slot of an input or output element, in scalars.
  int slot(int axis, bool in, int64_t index) const;
  // The passes give this multiple of the transform.
  double gain() const { return problem_.kind == FftKind::real_forward && axes_.back().nyquist != 0 ? 2 : 1; }
  // A real input of odd length is transformed as a complex one.
  bool has_imaginary_slots_to_clear() const { return problem_.kind == FftKind::real_forward && gain() == 1; }

  // Adds the passes of one transform at each of `origins`, which are slots in scalars.
  void append_to(SharedProgram& program, const std::vector<int>& origins) const;

 private:
  FftProblem problem_;
  std::vector<SlotAxis> axes_;
};

}  // namespace sheaf::impl::cuda
