// Kernels that write an output past the caches, and prefetch their sources as they go.

#include <algorithm>
#include <utility>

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

// Some processors drop the prefetches that find two dozen others under way, and a short loop would issue all of its own
// at once. Each multiplication by a 1 that the compiler cannot see delays an offset by about three cycles.
struct Brake {
  HWY_INLINE Brake() : one(opaque(int64_t{1})) {}

  template <int Steps>
  HWY_INLINE int64_t delayed(int64_t offset) const {
#pragma GCC unroll 4
    for (int step = 0; step < Steps; ++step) offset = opaque(offset * one);
    return offset;
  }

  int64_t one;
};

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

// For rows that would evict each other: each tile passes through a buffer, which it enters while the one before leaves.
//
// A chunk is a square of elements with sides of one line. A tile arrives in the buffer by rows of chunks, and leaves by
// columns. The next one moves into each column one step after that has left, and so lies crosswise and one chunk aside.
//
// Arriving rows are transposed within blocks, and leaving ones are put together from blocks. So only as many source
// rows are under way as a block has elements, and one output row: lines at the same offset in their rows wait for each
// other, and share one set of each cache.
template <class Finish>
class StagedTransposition {
 public:
  static void run(const Box& box, const KernelContext& context) {
    const int64_t in_stride = box.in[0].col_stride, out_stride = box.out.row_stride;
    const int64_t down = ceil_div(box.size.rows, kTile), tiles = down * ceil_div(box.size.cols, kTile);
    // Tiles at the edges overlap their neighbours.
    const auto corner_of = [&](int64_t tile) {
      tile = std::clamp<int64_t>(tile, 0, tiles - 1);
      return Extents{0, std::min(tile % down * kTile, box.size.rows - kTile),
                     std::min(tile / down * kTile, box.size.cols - kTile)};
    };
    // Two tiles move towards the buffer's start, and two back.
    const auto direction_of = [](int64_t tile) { return tile % 4 < 2 ? 1 : -1; };
    const auto first_step_of = [&](int64_t tile) { return direction_of(tile) > 0 ? 0 : kSide - 1; };

    int64_t between_steps = StageLayout::chunk_bytes(kUnit), within_step = StageLayout::row_bytes(kUnit);
    std::byte* chunks = box.in[1].base + between_steps + within_step;
    for (int64_t tile = 0; tile <= tiles; ++tile) {
      const std::byte* in = box.in[0].from(corner_of(tile)).item(0);
      const std::byte* next = box.in[0].from(corner_of(tile + 1)).item(0) + first_step_of(tile + 1) * kLine * in_stride;
      std::byte* out = box.out.from(corner_of(tile - 1)).item(0);
      const int direction = direction_of(tile);
      for (int left = kSide, at = first_step_of(tile); left > 0; --left, at += direction) {
        const std::byte* rows = in + at * kLine * in_stride;
        step({tile > 0 ? out + at * kLine * out_stride : nullptr, tile < tiles ? rows : nullptr,
              left > 1 ? rows + direction * kLine * in_stride : next, chunks + at * between_steps,
              chunks + (at - direction) * between_steps, in_stride, out_stride, within_step},
             context.factors);
      }
      chunks -= direction * between_steps;
      std::swap(between_steps, within_step);
    }
  }

 private:
  static constexpr int kUnit = Finish::kUnit;
  static constexpr int kRows = kBlockBytes / kUnit;
  static constexpr int kLine = kCacheLineBytes / kUnit;
  static constexpr int kSide = StageLayout::kLines;
  static constexpr int64_t kTile = kSide * kLine;
  static constexpr int kLeadRows = std::min(kLine, 8);  // no more than a cache has ways

  using D = ByteTag<kCacheLineBytes>;

  // A line's worth of rows, on each side.
  struct Step {
    std::byte* out;              // null before the first tile has arrived
    const std::byte *in, *next;  // `in` is null after the last one has
    const std::byte* leaving;
    std::byte* arriving;
    int64_t in_stride, out_stride, chunk_stride;
  };

  static HWY_NOINLINE void step(const Step& given, const Factors& factors) {
    const Finish finish(factors);
    const Brake brake;
    const Stride in_rows(given.in_stride);
    const int64_t chunk_stride = given.chunk_stride;
    std::byte* out = given.out;
    const std::byte* in = given.in;
    std::byte* arriving = given.arriving;
    int64_t fetched = 0;
#pragma GCC unroll 1
    for (unsigned row = 0; row < kLine; ++row) {
      const unsigned lead = row + kLeadRows;
      const std::byte* ahead = (lead < kLine && in != nullptr ? given.in : given.next) + lead % kLine * in_rows.bytes();
      const std::byte* leaving = given.leaving + row % kRows * kCacheLineBytes + row / kRows * kBlockBytes;
#pragma GCC unroll 1
      for (int turn = 0; turn < kSide / kRows; ++turn) {
#pragma GCC unroll 4
        for (int index = 0; index < kRows; ++index) {
          __builtin_prefetch(ahead + fetched, 0, 2);
          fetched = brake.delayed<3>(fetched + kCacheLineBytes);
        }
        if (out != nullptr) {
#pragma GCC unroll 4
          for (int index = 0; index < kRows; ++index, leaving += chunk_stride, out += kCacheLineBytes)
            write_line(finish, leaving, out);
        }
        if (in != nullptr) {
          read_lines(in, in_rows, arriving);
          in += kCacheLineBytes;
          arriving += chunk_stride;
        }
      }
      fetched -= kSide * kCacheLineBytes;
      if (out != nullptr) out += given.out_stride - kSide * kCacheLineBytes;
      if (in != nullptr && row % kRows == kRows - 1) {
        in += kRows * in_rows.bytes() - kSide * kCacheLineBytes;
        arriving += kRows * kCacheLineBytes - kSide * chunk_stride;
      }
    }
  }

  static HWY_INLINE void read_lines(const std::byte* in, const Stride& in_rows, std::byte* chunk) {
    const D d;
#pragma GCC unroll 2
    for (int at = 0; at < kCacheLineBytes; at += kBytesOfVector<D>) {
      hn::Vec<D> rows[kRows];
#pragma GCC unroll 4
      for (int index = 0; index < kRows; ++index) rows[index] = load(d, in_rows.row(in, index) + at);
      transpose_within_blocks<kUnit>(d, rows);
#pragma GCC unroll 4
      for (int index = 0; index < kRows; ++index) store(d, rows[index], chunk + index * kCacheLineBytes + at);
    }
  }

  static HWY_INLINE void write_line(const Finish& finish, const std::byte* first_block, std::byte* out) {
    const D d;
    const auto block = [&](int index)
                           HWY_ATTR SHEAF_ALWAYS_INLINE { return first_block + index * kRows * kCacheLineBytes; };
#pragma GCC unroll 2
    for (int at = 0; at < kCacheLineBytes; at += kBytesOfVector<D>) {
      store_finished<true>(finish, d, load_blocks(d, block, at / kBlockBytes, 1), nullptr, out + at);
    }
  }
};

template <int Sources>
void drain(int64_t bytes, std::byte* out, const std::byte* buffer, const std::byte* first, const std::byte* second) {
  const hn::ScalableTag<uint8_t> d;
  const Brake brake;
  for (int64_t line = 0; line < bytes; line = brake.delayed<1>(line + kCacheLineBytes)) {
    __builtin_prefetch(first + line, 0, 2);
#pragma GCC unroll 4
    for (int64_t at = 0; at < kCacheLineBytes; at += HWY_MAX_BYTES)
      store<true>(d, load(d, buffer + line + at), out + line + at);
    if constexpr (Sources == 2) __builtin_prefetch(second + (line = brake.delayed<1>(line)), 0, 2);
  }
}

void finish() { hwy::FlushStream(); }

}  // namespace

#if HWY_MAX_BYTES > 16
constexpr StreamingKernels kStreamingKernels{moving_kernels<LineTransposition, 1, 4>(),
                                             moving_kernels<StagedTransposition, 1, 4>(),
                                             {drain<1>, drain<2>},
                                             finish};
#else
constexpr StreamingKernels kStreamingKernels{{}, {}, {drain<1>, drain<2>}, finish};
#endif

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const StreamingKernels& streaming_kernels(int isa) { return *SHEAF_FOR_ISA(isa, kStreamingKernels); }

}  // namespace sheaf::impl::cpu
#endif
