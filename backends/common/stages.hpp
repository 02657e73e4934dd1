// What the plans share that take one small chunk after the other through an FFT and the steps around it.
#pragma once

#include "backends/common/chunks.hpp"
#include "backends/common/elementwise/problem.hpp"
#include "backends/common/fft/problem.hpp"
#include "backends/common/upcoming.hpp"

namespace sheaf::impl {

// The entries of a loop's `step`. The first two count bytes, and the others let a step find the chunk in its array.
enum : int { kInStep, kOutStep, kItemStep, kSegmentStep };

// Sets each loop's kItemStep, so that a chunk's offset there is the number of its first item.
void number_items(Axes<LoopAxis>& loops);

// The pitch, in elements, of staged rows. Long ones begin on a cache line.
int64_t staged_pitch(int64_t elements, int element_bytes);

// How much a chunk stages, so that it stays in the nearest cache from one step to the next.
int64_t stage_bytes(const Planner& planner);

// As Chunks, but with enough items in a chunk to use whole cache lines where neighbouring items share them.
Chunks staging_chunks(const Axes<LoopAxis>& loops, int64_t item_bytes, int64_t chunk_bytes, const Planner& planner);

// The memory of the items of some loops, `to_next` bytes further on. Each has the layout `item`, from `item_offset` on.
UpcomingRuns upcoming_runs(const Layout& item, int64_t item_offset, int64_t to_next, const Axes<LoopAxis>& loops = {},
                           int side = kInStep);

// One chunk of a problem.
class Chunk {
 public:
  Chunk(const Axes<LoopAxis>& all_loops, const Chunks& chunks, bool is_short, int64_t item_bytes,
        const Planner& planner);

  // Adds an innermost loop, of which the plan takes one part after the other until it has done `whole_length`.
  void go_on_along(const LoopAxis& part, int64_t whole_length);

  // Whether every chunk is aligned to two scalars on that side if the whole array is.
  bool keeps_complex_alignment(int side, Real real) const;

  // Gives an FFT a batch axis for each loop. A side is in the caller's memory, with one of the loops' steps, or else it
  // is staged, with its items that many elements apart.
  struct Side {
    int step = -1;
    int64_t item_pitch = 0;
  };
  void add_batch_axes(FftProblem& fft, Side in, Side out) const;

  // The memory of the next chunk on one side, from the address of this one. It is empty if fetching it would not pay.
  // `item` has the elements of one item.
  UpcomingRuns next_on(int side, const Layout& item, int64_t item_offset = 0) const;

  Axes<LoopAxis> loops;  // with their lengths within the chunk
  int64_t items = 1;

 private:
  OperandOffsets to_next_{};
  OperandOffsets all_steps_{};  // the bits of every step between chunks
  // How many times the backend's chunk the data is, for one chunk and for all.
  double own_size_, whole_size_;
};

inline Chunk::Side staged_side(int64_t item_pitch) { return {-1, item_pitch}; }

// Cuts the loops into chunks, and plans each as Stages(problem, chunk, planner).
template <class Stages, class Problem>
PlanPtr<Problem> plan_stages(const Problem& problem, const Axes<LoopAxis>& loops, int64_t item_bytes,
                             const Planner& planner) {
  planner.backend().require_memory(item_bytes);
  const Chunks chunks = staging_chunks(loops, item_bytes, stage_bytes(planner), planner);
  return plan_in_chunks<Problem>(chunks, planner, [&](bool is_short, const Planner& inner) {
    return inner.make<Stages>(problem, Chunk(loops, chunks, is_short, item_bytes, planner), inner);
  });
}

}  // namespace sheaf::impl
