#include "backends/cpu/matrix/pipeline.hpp"

#include <cstring>

#include "backends/common/planner.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {
namespace {

template <class StrideOf>
View view_of(const KernelAxes& axes, int64_t element_bytes, bool by_pointer, StrideOf stride_of) {
  return {nullptr,
          by_pointer ? static_cast<int64_t>(sizeof(void*)) : stride_of(axes.items) * element_bytes,
          stride_of(axes.rows) * element_bytes,
          axes.cols.length == 1 ? element_bytes : stride_of(axes.cols) * element_bytes,
          stride_of(axes.origin) * element_bytes,
          by_pointer};
}

}  // namespace

View source_view(const MatrixProblem& problem, const KernelAxes& axes, int source) {
  return view_of(axes, problem.sources[source].type.bytes(), problem.sources[source].by_pointer,
                 [source](const MatrixAxis& axis) { return axis.in_stride[source]; });
}

View output_view(const MatrixProblem& problem, const KernelAxes& axes) {
  return view_of(axes, problem.out_type.bytes(), problem.out_by_pointer,
                 [](const MatrixAxis& axis) { return axis.out_stride; });
}

Pipeline::Pipeline(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner, bool in_registers)
    : size_(axes.extents()),
      out_(output_view(problem, axes)),
      kernels_(&row_kernels(planner.isa())),
      compute_(&kernels_->fill),
      isa_(planner.isa()),
      sources_(problem.sources.size()),
      in_bytes_(sources_ == 0 ? 0 : problem.sources[0].type.bytes()),
      out_bytes_(problem.out_type.bytes()),
      can_keep_bits_(sources_ == 1 && problem.sources[0].type == problem.out_type && !problem.sources[0].conjugate) {
  if (sources_ == 2 && axes.cols.in_stride[0] == 1 && problem.sources[0].overlap == Overlap::none) first_ = 1;
  const MovingKernels& transposing = transposing_kernels(isa_);
  for (int slot = 0; slot < sources_; ++slot) {
    const MatrixSource& source = problem.sources[slot ^ first_];
    conjugate_[slot] = source.conjugate;
    in_[slot] = source_view(problem, axes, slot ^ first_);
    if (in_[slot].col_stride == in_bytes_ && source.overlap == Overlap::none) continue;
    gather_[slot] = !in_registers ? strided_move(in_bytes_)
                    : is_small_dense(in_[slot]) && !problem.lower_triangle
                        ? small_square_kernels(isa_).keeping(in_bytes_)
                        : transposing.keeping(in_bytes_);
    buffered_element_bytes_ += in_bytes_;
  }
  if (buffers_output()) buffered_element_bytes_ += out_bytes_;
  const bool repays_listing = !planner.runs_once() || size_.items >= 16 || size_.count() >= 8192;
  if (repays_listing && in_registers && buffers_source(0) && !(is_small_dense(in_[0]) && out_.rows_adjoin(size_)) &&
      !problem.lower_triangle) {
    const bool direct = !problem.overlaps() && !buffers_output() && problem.sources[0].type == problem.out_type;
    listing_.choose(size_, in_[0], in_bytes_, direct ? out_.row_stride : pitch(size_.cols) * in_bytes_, sources_);
  }

  const auto out_real = static_cast<size_t>(problem.out_type.real);
  if (sources_ == 1) compute_ = &kernels_->scale[static_cast<size_t>(problem.sources[0].type.real)][out_real];
  if (sources_ == 2) compute_ = &kernels_->add[out_real];

  if (sources_ > 0 && problem.sources[0].type == problem.out_type) choose_direct_kernels(problem, in_registers);
  if (buffered_element_bytes_ == 0) {
    whole_ = {compute_->store, kernels_->copy.store};
  } else if (!buffers_source(1)) {
    whole_ = {direct_compute_, direct_keep_};
    whole_is_listed_ = listing_.serves({size_, out_, in_}) && (sources_ == 1 || in_[1].row_stride == out_.row_stride);
  }
}

bool Pipeline::is_small_dense(const View& in) const {
  return size_.rows == size_.cols && is_small_square(size_.rows, in_bytes_) && in.row_stride == in_bytes_ &&
         in.col_stride == size_.rows * in_bytes_;
}

bool Pipeline::is_crowded() const {
  return in_bytes_ == 4 && crowds_cache(out_.row_stride, 4096) && crowds_cache(in_[0].col_stride) && size_.rows >= 64 &&
         size_.cols >= 64;
}

void Pipeline::choose_direct_kernels(const MatrixProblem& problem, bool in_registers) {
  const auto use = [&](const MovingKernels& kernels) {
    direct_keep_ = kernels.keeping(out_bytes_);
    direct_compute_ = kernels.computing(problem.out_type, sources_);
  };
  if (in_registers && is_small_dense(in_[0]) && !problem.lower_triangle && !buffers_output() &&
      out_.rows_adjoin(size_) && (buffers_source(1) || in_[1].rows_adjoin(size_))) {
    use(small_square_kernels(isa_));
    return;
  }
  if (problem.overlaps()) return;
  if (buffers_output() || (buffers_source(0) && !in_registers)) {
    direct_keep_ = strided_move(out_bytes_);
  } else if (buffers_source(0) && !is_crowded()) {
    use(transposing_kernels(isa_));
  }
}

int64_t Pipeline::work_bytes(const Workbench& bench, bool streamed) const {
  if (direct(bench) != nullptr && !streamed) return buffers_source(1) ? 2 * out_bytes_ : out_bytes_;
  return buffered_element_bytes_ + out_bytes_;
}

// Dense, so that rows can be fused, unless they are long and would crowd the cache.
int64_t Pipeline::pitch(int64_t cols) const {
  const int element_bytes = std::max(in_bytes_, out_bytes_);
  return cols * element_bytes % 512 == 0 && size_.rows > 1 ? cols + (kCacheLineBytes / 2 >> width_index(element_bytes))
                                                           : cols;
}

View Pipeline::buffer_view(Workbench& bench, int64_t offset, const Extents& size, int element_bytes) const {
  const int64_t row_bytes = pitch(size.cols) * element_bytes;
  return {bench.buffer.data() + offset, size.rows * row_bytes, row_bytes, element_bytes};
}

void Pipeline::run(Box& box, Workbench& bench) const {
  if (const BoxKernel kernel = direct(bench)) {
    if (buffers_source(1)) gather_source(1, box, bench, 0);
    list(box);
    return kernel(box, bench.factors, bench.ahead);
  }
  gather(box, bench);
  emit(box, bench);
}

void Pipeline::gather_source(int source, Box& box, Workbench& bench, int64_t buffer_offset) const {
  const View buffered = buffer_view(bench, buffer_offset, box.size, in_bytes_);
  Box into_buffer{box.size, buffered, {box.in[source], View{}}};
  if (source == 0) list(into_buffer);
  gather_[source](into_buffer, bench.factors, bench.ahead);
  box.in[source] = buffered;
}

// The buffer holds the output first, if it does, and then the sources.
void Pipeline::gather(Box& box, Workbench& bench, int64_t buffer_offset) const {
  const int64_t elements = box.size.items * box.size.rows * pitch(box.size.cols);
  if (buffers_output()) buffer_offset += round_up(elements * out_bytes_, kCacheLineBytes);
  for (int source = 0; source < sources_; ++source) {
    if (!buffers_source(source)) continue;
    gather_source(source, box, bench, buffer_offset);
    buffer_offset += round_up(elements * in_bytes_, kCacheLineBytes);
  }
}

void Pipeline::emit(Box& box, Workbench& bench, int64_t buffer_offset) const {
  if (!buffers_output()) {
    box.fuse();
    return row_kernel(bench).store(box, bench.factors, bench.ahead);
  }
  const View buffered = buffer_view(bench, buffer_offset, box.size, out_bytes_);
  Box into_buffer{box.size, buffered, box.in};
  into_buffer.fuse();
  row_kernel(bench).store(into_buffer, bench.factors, bench.ahead);
  strided_move(out_bytes_)({box.size, box.out, {buffered, View{}}}, bench.factors, bench.ahead);
}

void Pipeline::stream(Box& box, Workbench& bench, bool continues, int64_t overhang) const {
  gather(box, bench);
  if (!continues && overhang == 0) box.fuse();
  const RowKernel& kernel = row_kernel(bench);
  const size_t shift = width_index(out_bytes_) + 1;
  const int64_t cols = box.size.cols;
  for (int64_t item = 0; item < box.size.items; ++item) {
    for (int64_t row = 0; row < box.size.rows; ++row) {
      const auto at = [&](const View& view, int64_t col) {
        return view.item(item) + row * view.row_stride + col * view.col_stride;
      };
      const auto store = [&](int64_t begin, int64_t end) {
        if (begin < end) kernel.store(box.part({item, row, begin}, {1, 1, end - begin}), bench.factors, bench.ahead);
      };
      const int64_t head_bytes = bytes_to_line(at(box.out, 0));
      if ((head_bytes & (out_bytes_ - 1)) != 0) {  // its elements straddle lines
        store(0, cols - overhang);
        continue;
      }
      const int64_t begin = std::min(head_bytes >> shift, cols);
      const int64_t end = std::min(cols - overhang + (bytes_to_line(at(box.out, cols - overhang)) >> shift), cols);
      const int64_t line_bytes = ((end - begin) << shift) & -kCacheLineBytes;
      const int64_t tail = begin + (line_bytes >> shift);
      if (tail < end) __builtin_prefetch(at(box.out, tail), 1);
      if (!continues) store(0, begin);
      kernel.stream(line_bytes, at(box.out, begin), at(box.in[0], begin), at(box.in[1], begin), bench.factors,
                    bench.ahead);
      store(tail, end);
    }
  }
}

std::string Pipeline::describe() const {
  std::string text = isa_names()[isa_];
  if (sources_ == 0) text += ", zeros";
  for (int source = 0; source < sources_; ++source) {
    text += source == 0 ? ", " : " + ";
    const View& in = in_[source];
    text += in.col_stride == in_bytes_ ? "contiguous" : in.row_stride == in_bytes_ ? "transposed" : "gathered";
  }
  return buffers_output() ? text + ", scattered" : text;
}

}  // namespace sheaf::impl::cpu
