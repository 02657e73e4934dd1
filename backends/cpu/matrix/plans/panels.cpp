// matrix.panels: transposes a rectangle in place with little extra memory.
//
// Of source and output, the "tall" one has many short rows and the "wide" one few long rows. A panel is a block of
// rows of the tall one; its transpose is one chunk of each wide row. The wide matrix is a grid of slots for such
// chunks. From tall to wide: each panel is transposed aside and put back into consecutive slots, near where it was;
// then the chunks, which are long enough to move at full speed, follow the cycles of their permutation. From wide to
// tall the same steps run backwards. Rows that fill no panel wait aside meanwhile. Slots consist of elements of the
// wide matrix, so padding is never written.

#include <algorithm>
#include <cstring>

#include "backends/common/chunks.hpp"
#include "backends/common/error.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/engine/axes.hpp"
#include "backends/cpu/matrix/implementations.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kLeastPanels = 32;  // a panel and the remainder then take a sixteenth of the matrix

class PanelsPlan final : public ComposedPlan<MatrixProblem> {
 public:
  PanelsPlan(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner)
      : items_(axes.items.length),
        in_(axes.source_view(problem, 0)),
        out_(axes.output_view(problem)),
        element_bytes_(problem.out_type.bytes()),
        from_tall_(axes.cols.length >= axes.rows.length) {
    const Machine& machine = machine_of(planner);
    const int64_t in_pitch = axes.cols.in_stride[0];
    const int64_t out_pitch = axes.rows.out_stride;
    const int64_t length = std::max(axes.rows.length, axes.cols.length);
    width_ = std::min(axes.rows.length, axes.cols.length);
    tall_pitch_ = from_tall_ ? in_pitch : out_pitch;
    wide_pitch_ = from_tall_ ? out_pitch : in_pitch;
    // Each thread's part of a panel stays in its cache, unless that makes chunks short.
    run_bytes_ = machine.matrix.output_run_bytes;
    chunk_ = std::max(run_bytes_, machine.level2.bytes / 4 * planner.threads() / width_) / element_bytes_;
    chunk_ = std::clamp<int64_t>(length / kLeastPanels, 1, chunk_);
    if (chunk_ > kCacheLineBytes) chunk_ &= -(kCacheLineBytes / element_bytes_);
    panels_ = length / chunk_;
    const int64_t left_over = length - panels_ * chunk_;

    const auto plan = [&](const MatrixSource& source, std::initializer_list<MatrixAxis> child_axes) {
      MatrixProblem child;
      child.axes = child_axes;
      child.sources.push_back({source.type, source.conjugate});
      child.out_type = problem.out_type;
      child.normalize();
      return planner.plan_child(child);
    };
    // Between rows of the tall matrix and their dense transpose.
    const auto plan_transposition = [&](int64_t rows) {
      return from_tall_ ? plan(problem.sources[0], {{width_, rows, {1, 0}}, {rows, 1, {tall_pitch_, 0}}})
                        : plan(problem.sources[0], {{width_, 1, {rows, 0}}, {rows, tall_pitch_, {1, 0}}});
    };
    transpose_panel_ = plan_transposition(chunk_);
    if (left_over > 0) {
      transpose_rest_ = plan_transposition(left_over);
      const MatrixAxis rows = from_tall_ ? MatrixAxis{width_, wide_pitch_, {left_over, 0}}
                                         : MatrixAxis{width_, left_over, {wide_pitch_, 0}};
      copy_rest_ = plan({problem.out_type}, {rows, {left_over, 1, {1, 0}}});
    }
    if (problem.has_pointer_arrays()) apart_ = plan(problem.sources[0], {axes.rows, axes.cols});

    const int64_t panel_bytes = width_ * chunk_bytes();
    slot_share_ = {planner,
                   {width_, static_cast<double>(panel_bytes) / machine.matrix.memory_bytes_per_nanosecond,
                    length * width_ * element_bytes_}};
    slices_ = std::clamp<int64_t>(2 * chunk_bytes() / run_bytes_, 1, planner.threads());
    cycle_share_ = {planner, matrix_work(machine, slices_, panel_bytes * panels_, 1)};
    mark_bytes_ = round_up(ceil_div(panels_ * width_, 8), kCacheLineBytes);
    panel_offset_ = reserve_workspace(chunk_ * width_ * element_bytes_);
    rest_offset_ = reserve_workspace(left_over * width_ * element_bytes_);
    marks_offset_ = reserve_workspace(mark_bytes_ * cycle_share_.workers());
    children_offset_ = reserve_for({transpose_panel_.get(), transpose_rest_.get(), copy_rest_.get(), apart_.get()});
  }

  void execute(const MatrixOperands& operands, const Context& context) const override {
    for (int64_t item = 0; item < items_; ++item) {
      std::byte *in = in_.at(operands.in[0]).item(item), *out = out_.at(operands.out).item(item);
      if (in != out && apart_) {
        apart_->execute(copy_operands(in, out, operands.alpha[0]), context.from(children_offset_));
      } else {
        from_tall_ ? widen(out, operands.alpha[0], context) : heighten(out, operands.alpha[0], context);
      }
    }
  }

 private:
  // In bytes from the start of the matrix.
  int64_t panel_at(int64_t panel) const { return panel * chunk_ * tall_pitch_ * element_bytes_; }
  int64_t panel_end(int64_t panel) const { return panel_at(panel + 1) - (tall_pitch_ - width_) * element_bytes_; }
  int64_t slot_at(int64_t slot) const {
    return (slot / panels_ * wide_pitch_ + slot % panels_ * chunk_) * element_bytes_;
  }
  int64_t slots_end(int64_t panel) const { return slot_at((panel + 1) * width_ - 1) + chunk_bytes(); }
  int64_t chunk_bytes() const { return chunk_ * element_bytes_; }

  void widen(std::byte* matrix, sheaf_scalar alpha, const Context& context) const {
    const Context inner = context.from(children_offset_);
    std::byte* aside = context.workspace + panel_offset_;
    std::byte* rest = context.workspace + rest_offset_;
    if (transpose_rest_) transpose_rest_->execute(copy_operands(matrix + panel_at(panels_), rest, alpha), inner);
    in_safe_order([&](int64_t panel) { return slots_end(panel) > panel_at(panel + 1); },
                  [&](int64_t panel) {
                    transpose_panel_->execute(copy_operands(matrix + panel_at(panel), aside, alpha), inner);
                    copy_slots(matrix, panel, aside);
                  });
    permute_chunks(matrix, panels_, width_, context);
    if (copy_rest_) copy_rest_->execute(copy_operands(rest, matrix + panels_ * chunk_bytes()), inner);
  }

  void heighten(std::byte* matrix, sheaf_scalar alpha, const Context& context) const {
    const Context inner = context.from(children_offset_);
    std::byte* aside = context.workspace + panel_offset_;
    std::byte* rest = context.workspace + rest_offset_;
    if (copy_rest_) copy_rest_->execute(copy_operands(matrix + panels_ * chunk_bytes(), rest), inner);
    permute_chunks(matrix, width_, panels_, context);
    in_safe_order([&](int64_t panel) { return panel_end(panel) > slot_at((panel + 1) * width_); },
                  [&](int64_t panel) {
                    copy_slots(matrix, panel, aside);
                    transpose_panel_->execute(copy_operands(aside, matrix + panel_at(panel), alpha), inner);
                  });
    if (transpose_rest_) transpose_rest_->execute(copy_operands(rest, matrix + panel_at(panels_), alpha), inner);
  }

  // A panel that would land on its successor waits for it. Panels keep their order in memory, so the successor cannot
  // land on that panel in turn.
  template <class LandsOnNext, class Move>
  void in_safe_order(const LandsOnNext& lands_on_next, const Move& move) const {
    int64_t waiting = 0;
    for (int64_t panel = 0; panel < panels_; ++panel) {
      if (panel + 1 < panels_ && lands_on_next(panel)) continue;
      for (int64_t each = panel; each >= waiting; --each) move(each);
      waiting = panel + 1;
    }
  }

  // Between a panel's slots and its dense transpose, in the direction that the data takes.
  void copy_slots(std::byte* matrix, int64_t panel, std::byte* aside) const {
    slot_share_.run([&](int64_t first, int64_t last, int /*worker*/) {
      while (first < last) {
        const int64_t slot = panel * width_ + first;
        const int64_t adjoining = std::min(last - first, panels_ - slot % panels_);
        std::byte* in_matrix = matrix + slot_at(slot);
        std::byte* in_panel = aside + first * chunk_bytes();
        std::memcpy(from_tall_ ? in_matrix : in_panel, from_tall_ ? in_panel : in_matrix, adjoining * chunk_bytes());
        first += adjoining;
      }
    });
  }

  // Transposes the slots as a dense rows x cols matrix of chunks. Each thread takes one slice of every chunk.
  void permute_chunks(std::byte* matrix, int64_t rows, int64_t cols, const Context& context) const {
    cycle_share_.run([&](int64_t first, int64_t last, int worker) {
      const auto boundary = [&](int64_t slice) {
        return slice == slices_ ? chunk_bytes() : chunk_bytes() * slice / slices_ & -kCacheLineBytes;
      };
      const int64_t bytes = boundary(last) - boundary(first);
      std::byte* slices = matrix + boundary(first);
      std::byte* held = context.workspace + panel_offset_ + boundary(first);
      auto* marks = reinterpret_cast<uint8_t*>(context.workspace + marks_offset_ + worker * mark_bytes_);
      std::memset(marks, 0, mark_bytes_);
      const auto filler_of = [&](int64_t slot) { return slot % rows * cols + slot / rows; };
      for (int64_t start = 0; start < rows * cols; ++start) {
        int64_t from = filler_of(start);
        if (from == start || (marks[start / 8] >> start % 8 & 1) != 0) continue;
        std::byte* hole = slices + slot_at(start);
        std::memcpy(held, hole, bytes);
        while (from != start) {
          const int64_t next = filler_of(from);
          const std::byte* coming = slices + slot_at(next);
          for (int64_t at = 0; at < std::min(bytes, run_bytes_); at += kCacheLineBytes) __builtin_prefetch(coming + at);
          std::byte* chunk = slices + slot_at(from);
          std::memcpy(std::exchange(hole, chunk), chunk, bytes);
          marks[from / 8] |= 1U << from % 8;
          from = next;
        }
        std::memcpy(hole, held, bytes);
      }
    });
  }

  std::string details() const override {
    return text(panels_, " panels of ", chunk_, " x ", width_, " by ", transpose_panel_->describe());
  }

  int64_t items_;
  View in_, out_;
  int64_t element_bytes_;
  bool from_tall_;
  int64_t width_, chunk_, panels_;  // a panel has chunk_ rows of width_ elements
  int64_t tall_pitch_, wide_pitch_;
  int64_t run_bytes_, slices_, mark_bytes_;
  WorkShare slot_share_, cycle_share_;
  int64_t panel_offset_, rest_offset_, marks_offset_, children_offset_;
  PlanPtr<MatrixProblem> transpose_panel_, transpose_rest_, copy_rest_, apart_;
};

}  // namespace

Attempt<MatrixProblem> plan_panels(const MatrixProblem& problem, const Planner& planner) {
  const std::optional<KernelAxes> axes = one_source_in_place(problem);
  if (!axes || axes->rows.in_stride[0] != 1 || axes->cols.in_stride[0] < axes->rows.length) {
    return Decline{"it is not a transposition in place of matrices with positive strides, one of them 1"};
  }
  const int64_t bytes = axes->rows.length * axes->cols.length * problem.out_type.bytes();
  if (bytes < machine_of(planner).matrix.least_panels_bytes && !planner.named())
    return Decline{"a matrix this small is better copied aside"};
  return planner.make<PanelsPlan>(problem, *axes, planner);
}

}  // namespace sheaf::impl::cpu
