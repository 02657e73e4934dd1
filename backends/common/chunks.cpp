#include "backends/common/chunks.hpp"

namespace sheaf::impl {
namespace {

// Whole vectors of items, for kernels that keep one in each lane.
constexpr int64_t kItemGroup = 16;
// A larger item is staged once and its child plans are threaded, so that memory does not grow with the threads.
constexpr int64_t kMostChunksInThreadedItem = 16;
// Roughly, to pack a chunk, compute on it and unpack it.
constexpr double kNanosecondsPerStagedByte = 0.1;

}  // namespace

Chunks::Chunks(const Axes<LoopAxis>& loops, int64_t item_bytes, const Planner& planner, int64_t chunk_bytes,
               int64_t rounds)
    : loops_(loops) {
  const int64_t usual_bytes = planner.backend().traits().chunk_bytes;
  if (chunk_bytes == 0) chunk_bytes = usual_bytes;
  int64_t room = std::max<int64_t>(chunk_bytes / item_bytes, 1);
  for (cut_loop_ = loops.size() - 1; cut_loop_ >= 0 && loops[cut_loop_].length <= room; --cut_loop_) {
    room /= loops[cut_loop_].length;
  }
  if (cut_loop_ < 0) return;
  cut_ = room > kItemGroup ? room - room % kItemGroup : room;
  count_ = ceil_div(loops[cut_loop_].length, cut_);
  for (int loop = 0; loop < cut_loop_; ++loop) count_ *= loops[loop].length;
  if (item_bytes > kMostChunksInThreadedItem * usual_bytes) return;
  const int64_t bytes = capped_product(capped_product(count_, rounds), std::max(item_bytes, chunk_bytes));
  share_ = WorkShare(planner, {count_, kNanosecondsPerStagedByte * static_cast<double>(bytes), bytes});
}

int64_t Chunks::length(int loop, bool is_short) const {
  if (loop != cut_loop_) return loop < cut_loop_ ? 1 : loops_[loop].length;
  return is_short ? loops_[loop].length % cut_ : cut_;
}

Chunks::Place Chunks::place(int64_t chunk) const {
  Place place{{}, false};
  for (int loop = cut_loop_; loop >= 0; --loop) {
    const int64_t items = loop == cut_loop_ ? cut_ : 1;
    const int64_t pieces = ceil_div(loops_[loop].length, items);
    const int64_t first = chunk % pieces * items;
    chunk /= pieces;
    place.is_short |= first + items > loops_[loop].length;
    for (size_t operand = 0; operand < place.offsets.size(); ++operand) {
      place.offsets[operand] += first * loops_[loop].step[operand];
    }
  }
  return place;
}

}  // namespace sheaf::impl
