#include "backends/common/stages.hpp"

namespace sheaf::impl {
namespace {

constexpr int64_t kSharedLineBytes = 64;
// A backend's chunk suits a CPU's second-level cache, which is this many times too large for the first.
constexpr int64_t kStagesInChunk = 8;
// A problem of more chunks than this is taken not to be in a near cache.
constexpr int64_t kChunksInNearCache = 4;

}  // namespace

void number_items(Axes<LoopAxis>& loops) {
  int64_t items = 1;
  for (int loop = loops.size() - 1; loop >= 0; --loop) {
    loops[loop].step[kItemStep] = items;
    items *= loops[loop].length;
  }
}

int64_t staged_pitch(int64_t elements, int element_bytes) {
  const int64_t in_line = kSharedLineBytes / element_bytes;
  return elements < 4 * in_line ? elements : round_up(elements, in_line);
}

int64_t stage_bytes(const Planner& planner) { return planner.backend().traits().chunk_bytes / kStagesInChunk; }

Chunks staging_chunks(const Axes<LoopAxis>& loops, int64_t item_bytes, int64_t chunk_bytes, const Planner& planner) {
  int innermost = loops.size() - 1;
  while (innermost > 0 && loops[innermost].length == 1) --innermost;
  for (const int side : {kInStep, kOutStep}) {
    const int64_t step = loops.empty() ? 0 : magnitude(loops[innermost].step[side]);
    if (step == 0) continue;
    const int64_t sharing = capped_product(kSharedLineBytes / step, item_bytes);
    chunk_bytes = std::max(chunk_bytes, std::min(sharing, kChunksInNearCache * planner.backend().traits().chunk_bytes));
  }
  return {loops, item_bytes, planner, chunk_bytes};
}

Chunk::Chunk(const Axes<LoopAxis>& all_loops, const Chunks& chunks, bool is_short, int64_t item_bytes,
             const Planner& planner)
    : loops(all_loops) {
  for (int loop = 0; loop < loops.size(); ++loop) {
    items *= loops[loop].length = chunks.length(loop, is_short);
    if (chunks.length(loop, false) == all_loops[loop].length) continue;
    for (const int side : {kInStep, kOutStep}) all_steps_[side] |= chunks.length(loop, false) * loops[loop].step[side];
  }
  if (chunks.count() > 1) to_next_ = chunks.place(1).offsets;
  own_size_ = static_cast<double>(items * item_bytes) / static_cast<double>(planner.backend().traits().chunk_bytes);
  whole_size_ = own_size_ * static_cast<double>(chunks.count());
}

void Chunk::go_on_along(const LoopAxis& part, int64_t whole_length) {
  if (part.length < whole_length) {
    for (const int side : {kInStep, kOutStep}) to_next_[side] = part.length * part.step[side];
    whole_size_ = std::max(whole_size_, own_size_ * static_cast<double>(ceil_div(whole_length, part.length)));
  }
  loops.push_back(part);
}

bool Chunk::keeps_complex_alignment(int side, Real real) const { return all_steps_[side] % (2 * bytes_of(real)) == 0; }

void Chunk::add_batch_axes(FftProblem& fft, Side in, Side out) const {
  int64_t inner_items = 1;
  for (int index = loops.size() - 1; index >= 0; --index) {
    const LoopAxis& loop = loops[index];
    const auto stride = [&](Side side, ElementType type) {
      return side.step < 0 ? inner_items * side.item_pitch : loop.step[side.step] / type.bytes();
    };
    if (loop.length > 1) fft.batch.push_back({loop.length, stride(in, fft.in_type()), stride(out, fft.out_type())});
    inner_items *= loop.length;
  }
  fft.normalize();
}

UpcomingRuns Chunk::next_on(int side, const Layout& item, int64_t item_offset) const {
  if (own_size_ > 1 || whole_size_ <= kChunksInNearCache) return {};
  return upcoming_runs(item, item_offset, to_next_[side], loops, side);
}

UpcomingRuns upcoming_runs(const Layout& item, int64_t item_offset, int64_t to_next, const Axes<LoopAxis>& loops,
                           int side) {
  StaticVector<Dimension, 2 * kMaxAxes> steps;
  for (const Dimension& each : item.dimensions) steps.push_back({each.length, each.stride * item.element_bytes});
  for (const LoopAxis& loop : loops) steps.push_back({loop.length, loop.step[side]});
  insertion_sort(steps.begin(), steps.end(),
                 [](Dimension a, Dimension b) { return magnitude(a.stride) < magnitude(b.stride); });
  UpcomingRuns runs{.offset = to_next + item_offset, .bytes = item.element_bytes};
  for (const Dimension& each : steps) {
    if (each.length == 1) continue;
    if (runs.count == 1 && magnitude(each.stride) <= runs.bytes + kSharedLineBytes) {
      runs.offset += std::min<int64_t>((each.length - 1) * each.stride, 0);
      runs.bytes += (each.length - 1) * magnitude(each.stride);
    } else if (runs.count == 1) {
      runs.count = each.length;
      runs.stride = each.stride;
    }
  }
  // What overlapping chunks have in common is here already.
  if (runs.count == 1 && to_next > 0 && to_next < runs.bytes) {
    runs.offset += runs.bytes - to_next;
    runs.bytes = to_next;
  }
  return runs;
}

}  // namespace sheaf::impl
