// Kernels that write an output past the caches, and prefetch their sources as they go.

#include <algorithm>

#include "backends/cpu/matrix/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matrix/kernels/streaming.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/matrix/kernels/register_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

// Writes one line of each output row in turn. Memory is fastest when a few long rows of the source are read side by
// side, and it takes streamed lines in almost any order.
template <class Finish>
class LineTransposition {
 public:
  static void run(const Box& box, const KernelContext& context) {
    const RegisterTiles<Finish, true> tiles(box, context.factors);
    const Stride in_cols(box.in[0].col_stride);
    const Cursor corner{box.in[0].item(0), nullptr, box.out.item(0)};
    const bool alike = box.out.row_stride % kCacheLineBytes == 0;  // all rows start at one place in a line
    const int64_t rows = box.size.rows;
    const int64_t lead = std::min(kLeadRows, rows);
    for (int64_t col = 0; col < box.size.cols; col += kLine) {
      Cursor at = tiles.right(corner, col);
      for (int64_t row = 0; row < rows; row += kLine) {
        // Rows that start at different places reach into the next columns, and have seen these already.
        const int64_t next_col = col + (alike ? 0 : kLine) + (row + lead < rows ? 0 : kLine);
        const int64_t next_row = row + lead - (row + lead < rows ? 0 : rows);
        const std::byte* next = corner.in + next_col * in_cols.bytes() + next_row * kUnit;
#pragma GCC unroll 16
        for (int index = 0; index < kLine; ++index) __builtin_prefetch(in_cols.row(next, index), 0, 2);
        if (alike && row + kLine <= rows) {
          Cursor tile = from_line(tiles, at);
#pragma GCC unroll 1
          for (int left = kLine / kRows; left != 0; --left, tile = tiles.down(tile, kRows)) {
            tiles.template tile<kLine>(tile);
          }
          at = tiles.down(at, kLine);
          continue;
        }
#pragma GCC unroll 1
        for (int64_t left = std::min<int64_t>(kLine, rows - row); left != 0; --left, at = tiles.down(at, 1)) {
          tiles.template row<kLine>(from_line(tiles, at));
        }
      }
    }
  }

 private:
  static constexpr int kUnit = Finish::kUnit;
  static constexpr int kRows = RegisterTiles<Finish>::kRows;
  static constexpr int kLine = kCacheLineBytes / kUnit;
  static constexpr int64_t kLeadRows = 8 * kLine;

  // Moves right to the next line boundary of the output.
  static HWY_INLINE Cursor from_line(const RegisterTiles<Finish, true>& tiles, const Cursor& at) {
    return tiles.right(at, static_cast<int64_t>(static_cast<uint64_t>(bytes_to_line(at.out)) / kUnit));
  }
};

// Some processors drop the prefetches that find two dozen others under way, and so short a loop would issue all of its
// own at once. Multiplying the offset by a 1 that the compiler cannot see delays each by about three cycles.
template <int Sources>
void drain(int64_t bytes, std::byte* out, const std::byte* buffer, const std::byte* first, const std::byte* second) {
  const hn::ScalableTag<uint8_t> d;
  const int64_t one = opaque(int64_t{1});
  for (int64_t line = 0; line < bytes; line = opaque((line + kCacheLineBytes) * one)) {
    __builtin_prefetch(first + line, 0, 2);
#pragma GCC unroll 4
    for (int64_t at = 0; at < kCacheLineBytes; at += HWY_MAX_BYTES)
      store<true>(d, load(d, buffer + line + at), out + line + at);
    if constexpr (Sources == 2) __builtin_prefetch(second + (line = opaque(line * one)), 0, 2);
  }
}

void finish() { hwy::FlushStream(); }

}  // namespace

#if HWY_MAX_BYTES > 16
constexpr StreamingKernels kStreamingKernels{moving_kernels<LineTransposition, 1, 4>(), {drain<1>, drain<2>}, finish};
#else
constexpr StreamingKernels kStreamingKernels{{}, {drain<1>, drain<2>}, finish};
#endif

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const StreamingKernels& streaming_kernels(int isa) { return *SHEAF_FOR_ISA(isa, kStreamingKernels); }

}  // namespace sheaf::impl::cpu
#endif
