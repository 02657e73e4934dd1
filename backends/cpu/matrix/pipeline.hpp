#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "backends/common/matrix/problem.hpp"
#include "backends/cpu/matrix/kernels.hpp"
#include "backends/cpu/matrix/listing.hpp"

namespace sheaf::impl::cpu {

// The three axes of a problem that kernels see.
struct KernelAxes {
  static constexpr MatrixAxis kNone{1, 0, {0, 0}};

  MatrixAxis items = kNone, rows = kNone, cols = kNone;
  MatrixAxis origin = kNone;  // its strides lead from the data pointers to the first element

  // The same elements, from the other end of one of the axes.
  void reverse(MatrixAxis& axis) {
    const auto turn = [&](int64_t& stride, int64_t& start) {
      start += stride * (axis.length - 1);
      stride = -stride;
    };
    turn(axis.out_stride, origin.out_stride);
    for (const int source : {0, 1}) turn(axis.in_stride[source], origin.in_stride[source]);
  }

  Extents extents() const { return {items.length, rows.length, cols.length}; }
};

// Views that are not `at` any data yet.
View source_view(const MatrixProblem& problem, const KernelAxes& axes, int source);
View output_view(const MatrixProblem& problem, const KernelAxes& axes);

// What one thread holds while it executes.
struct Workbench {
  static constexpr int64_t kBufferBytes = 36 << 10;
  static constexpr int64_t kUsableBytes = kBufferBytes - 8 * kCacheLineBytes;  // the rest aligns its parts

  alignas(kCacheLineBytes) std::array<std::byte, kBufferBytes> buffer;
  Lookahead ahead;
  Factors factors;
  bool keeps_bits;  // a plain copy of one source
};

// Computes a box with one kernel where there is one, or else in up to three steps. Sources that are not contiguous
// along the columns are moved into the buffer; a row kernel combines them; and if the output is not contiguous either,
// the result is moved out of the buffer.
class Pipeline {
 public:
  // Without `in_registers`, what is not contiguous moves element by element. A source that overlaps is always buffered.
  Pipeline(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner, bool in_registers);

  [[gnu::always_inline]] Factors factors_of(const MatrixOperands& operands) const {
    return {{{operands.alpha[first_], conjugate_[0]}, {operands.alpha[1 - first_], conjugate_[1]}}};
  }
  [[gnu::always_inline]] Box box_of(const MatrixOperands& operands) const {
    Box box{size_, out_, in_};
    box.out.base = static_cast<std::byte*>(operands.out);
    for (const int slot : {0, 1})
      box.in[slot].base = static_cast<std::byte*>(const_cast<void*>(operands.in[slot ^ first_]));
    return box;
  }
  bool keeps_bits(const Factors& factors) const { return can_keep_bits_ && factors[0].is_one(); }

  // The whole of the kernel axes. Prepares the workbench for it.
  Box start(const MatrixOperands& operands, Workbench& bench) const {
    bench.factors = factors_of(operands);
    bench.keeps_bits = keeps_bits(bench.factors);
    return box_of(operands);
  }

  // Computes the whole of the kernel axes if one kernel does that, which takes no workbench.
  [[gnu::always_inline]] bool try_whole(const MatrixOperands& operands) const {
    const Factors factors = factors_of(operands);
    const BoxKernel kernel = whole_[keeps_bits(factors) ? 1 : 0];
    if (kernel == nullptr) return false;
    Box box = box_of(operands);
    if (whole_is_listed_ && !(listing_.overlaps() && box.may_add_to_output())) box.listing = &listing_;
    Lookahead idle;
    kernel(box, factors, idle);
    return true;
  }

  int sources() const { return sources_; }
  int source_in(int slot) const { return slot ^ first_; }  // of a box
  int in_bytes() const { return in_bytes_; }
  int out_bytes() const { return out_bytes_; }
  bool buffers_source(int source) const { return gather_[source] != nullptr; }
  bool buffers_output() const { return out_.col_stride != out_bytes_; }

  // A tile that used whole lines on both sides would need more of them than one set of the cache holds.
  bool is_crowded() const;

  // The kernel that needs no other step but to buffer a second source, or null.
  BoxKernel direct(bool keeps_bits) const { return keeps_bits ? direct_keep_ : direct_compute_; }

  // What each element of a box takes in the buffer, and what a whole box does.
  int64_t buffered_element_bytes() const { return buffered_element_bytes_; }
  int64_t buffered_bytes(const Extents& size) const {
    return size.items * size.rows * pitch(size.cols) * buffered_element_bytes_;
  }

  // The work that the kernels report for an element, to pace a Lookahead by.
  int64_t work_bytes(const Workbench& bench, bool streamed) const;

  // If so, `run` takes a box of any size.
  bool runs_unbuffered(const Workbench& bench) const { return direct(bench) != nullptr && !buffers_source(1); }

  void run(Box& box, Workbench& bench) const;

  // The two halves of `run`. The first makes the box refer to the buffer, from `buffer_offset` on.
  void gather(Box& box, Workbench& bench, int64_t buffer_offset = 0) const;
  void emit(Box& box, Workbench& bench, int64_t buffer_offset = 0) const;

  // Writes a contiguous output past the caches, which takes whole lines. So each row of the box that `continues`
  // another box starts at its first line boundary, and each runs on to the next one, into the last `overhang` columns.
  void stream(Box& box, Workbench& bench, bool continues, int64_t overhang) const;
  void finish_streaming() const { kernels_->finish_streaming(); }

  // "avx2, transposed + contiguous".
  std::string describe() const;

 private:
  void choose_direct_kernels(const MatrixProblem& problem, bool in_registers);
  bool is_small_dense(const View& in) const;
  void list(Box& box) const { box.listing = listing_.serves(box) ? &listing_ : nullptr; }
  int64_t pitch(int64_t cols) const;
  View buffer_view(Workbench& bench, int64_t offset, const Extents& size, int element_bytes) const;
  const RowKernel& row_kernel(const Workbench& bench) const { return bench.keeps_bits ? kernels_->copy : *compute_; }

  BoxKernel direct(const Workbench& bench) const { return direct(bench.keeps_bits); }
  void gather_source(int source, Box& box, Workbench& bench, int64_t buffer_offset) const;

  Extents size_;
  View out_;
  std::array<View, 2> in_{};
  const RowKernels* kernels_;
  const RowKernel* compute_;
  std::array<BoxKernel, 2> gather_{};
  BoxKernel direct_keep_ = nullptr, direct_compute_ = nullptr;  // from the first source straight to the output
  std::array<BoxKernel, 2> whole_{};                            // that computes, and that keeps bits
  int first_ = 0;  // the source that kernels see first: one that is not contiguous, if there is one
  int isa_, sources_, in_bytes_, out_bytes_;
  int buffered_element_bytes_ = 0;
  std::array<bool, 2> conjugate_{};
  bool can_keep_bits_, whole_is_listed_ = false;
  Listing listing_;  // for the first source
};

}  // namespace sheaf::impl::cpu
