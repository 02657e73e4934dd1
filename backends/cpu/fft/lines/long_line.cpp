// A line that outgrows L2 takes the planar passes of a shorter one, but in tiles: those share one small list of places
// and of twiddles, go to threads, and stay in cache through as many passes as they can.

#include <algorithm>
#include <cmath>

#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"
#include "backends/cpu/fft/steps/passes.hpp"
#include "backends/cpu/fft/steps/twiddles.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

struct Tile {
  int64_t in, out;
  int64_t bin = 0;  // indexes the factors of its passes
};

// The twiddles of a tile are the `blocks` runs of the step's own, each times the tile's run of factors; or, without
// blocks, that run itself.
struct TilePass {
  std::unique_ptr<KernelStep> step;
  const std::byte* factors = nullptr;
  int64_t run_bytes = 0, blocks = 0;
};

class Tiled final : public Step {
 public:
  Tiled(const KernelSet& set, std::vector<Tile> tiles, int threads, std::vector<TilePass> passes)
      : multiply_(set.multiply), tiles_(std::move(tiles)), threads_(threads), passes_(std::move(passes)) {
    for (const TilePass& pass : passes_) share_ = std::max(share_, thread_pitch(pass.blocks * pass.run_bytes, threads));
    scratch_bytes = threads * share_;
    std::sort(tiles_.begin(), tiles_.end(), [](const Tile& a, const Tile& b) { return a.in < b.in; });
  }

  void run(const std::byte* in, std::byte* out, int64_t /*count*/, Scratch scratch) const override {
    parallel_for(std::ssize(tiles_), threads_, [&](int64_t first, int64_t last, int worker) {
      std::byte* products = scratch.memory + worker * share_;
      for (const Tile& tile : std::span(tiles_).subspan(first, last - first)) {
        for (const TilePass& pass : passes_) {
          const std::byte* twiddles = pass.factors + tile.bin * pass.run_bytes;
          if (pass.blocks > 0) {
            multiply_({.length = pass.run_bytes, .table = twiddles}, pass.step->twiddles(), products, pass.blocks,
                      nullptr);
            twiddles = products;
          }
          pass.step->run_with(twiddles, in, tile.in, out + tile.out);
        }
      }
    });
  }

 private:
  Kernel multiply_;
  std::vector<Tile> tiles_;
  int threads_;
  std::vector<TilePass> passes_;
  int64_t share_ = 0;
};

class LongLinePlanner {
 public:
  LongLinePlanner(Builder& builder, const Lines& lines, const Schedule& schedule)
      : builder_(builder),
        lines_(lines),
        set_(*schedule.set),
        arrays_(set_, std::span(schedule.radices).subspan(1), schedule.radices[0], true) {
    constexpr double kSegmentRows = 200;
    const auto misfit = [&](size_t pass) {
      return std::abs(std::log2(static_cast<double>(arrays_.block_rows(pass)) / kSegmentRows));
    };
    while (segment_pass_ + 1 < arrays_.passes() && misfit(segment_pass_ + 1) < misfit(segment_pass_)) ++segment_pass_;
    segment_rows_ = arrays_.block_rows(segment_pass_);
  }

  StepPtr plan() {
    auto chain = std::make_unique<Chain>(lines_.items, 1);
    const Place arrays = chain->reserve(arrays_.bytes());
    chain->add(kIn, arrays, first_pass());
    size_t pass = 0;
    for (; pass < segment_pass_ && arrays_.block_bytes(pass) > tuning::long_line_block_bytes(); ++pass) {
      chain->add(arrays, arrays, splitting_pass(pass));
    }
    if (pass + 1 < arrays_.passes()) chain->add(arrays, arrays, passes_in_cache(pass));
    chain->add(arrays, kOut, last_pass());
    return chain;
  }

 private:
  int64_t blocks_before(size_t pass) const { return arrays_.block_rows(0) / arrays_.block_rows(pass); }
  int64_t run_bytes(size_t pass) const { return (arrays_.radices[pass] - 1) * set_.vector_bytes; }

  // The twiddles of `pass` are a product: of those for the blocks that the passes before `boundary` make, which differ
  // from lane to lane, and of those for the blocks that the later ones make of each.
  const std::byte* early_twiddles(size_t pass, size_t boundary, double scale = 1) const {
    return twiddles(pass, {blocks_before(boundary), arrays_.columns, arrays_.columns}, scale);
  }
  const std::byte* late_twiddles(size_t pass, size_t boundary) const {
    return twiddles(pass, {blocks_before(pass) / blocks_before(boundary), arrays_.columns * blocks_before(boundary)},
                    1);
  }
  const std::byte* twiddles(size_t pass, const Bins& bins, double scale) const {
    return input_twiddles(builder_, set_, arrays_.columns * blocks_before(pass + 1), arrays_.radices[pass], bins,
                          lines_.inverse, scale);
  }

  StepPtr tiled(std::vector<Tile> tiles, TilePass pass) const {
    std::vector<TilePass> passes;
    passes.push_back(std::move(pass));
    return std::make_unique<Tiled>(set_, std::move(tiles), lines_.threads, std::move(passes));
  }

  StepPtr first_pass() const {
    std::vector<Tile> tiles;
    const int64_t bytes = builder_.stored_bytes(lines_.fusion.in);
    for (int64_t row = 0; row < arrays_.block_rows(0); row += segment_rows_)
      tiles.push_back({row * bytes, arrays_.offset_of_row(row)});
    Lines lines = lines_;
    lines.cold_in = true;
    return tiled(std::move(tiles), {transposing_step(builder_, arrays_, lines, segment_rows_, segment_rows_ * bytes,
                                                     arrays_.block_bytes(segment_pass_))});
  }

  // The blocks that a pass splits, in all arrays.
  std::vector<Tile> all_blocks(size_t pass) const {
    std::vector<Tile> tiles;
    for (const int64_t block : arrays_.blocks(0, pass, lines_.inverse)) {
      for (int64_t vector = 0; vector < arrays_.vectors; ++vector) {
        const int64_t offset = vector * arrays_.block_bytes(0) + block;
        tiles.push_back({offset, offset, std::ssize(tiles)});
      }
    }
    return tiles;
  }

  StepPtr splitting_pass(size_t pass) const {
    std::vector<Tile> tiles;
    for (const Tile& block : all_blocks(pass)) {
      for (int64_t row = 0; row < arrays_.block_rows(pass + 1); row += segment_rows_) {
        const int64_t offset = block.in + arrays_.offset_of_row(row);
        tiles.push_back({offset, offset, block.bin});
      }
    }
    std::vector<ButterflyPlace> places;
    for (int64_t row = 0; row < segment_rows_; ++row)
      places.push_back({arrays_.offset_of_row(row), arrays_.offset_of_row(row), 0});
    const KernelArguments arguments{.in_step = arrays_.block_bytes(segment_pass_),
                                    .in_stride = arrays_.block_bytes(pass + 1),
                                    .out_stride = arrays_.block_bytes(pass + 1),
                                    .length = arrays_.radices[pass],
                                    .twiddles = early_twiddles(pass, pass),
                                    .in_lookahead = lookahead(true, set_, arrays_.radices[pass])};
    return tiled(std::move(tiles), {pass_step(builder_, set_, Stage::middle, arguments, std::move(places)),
                                    arguments.twiddles, run_bytes(pass)});
  }

  StepPtr passes_in_cache(size_t first) const {
    const Arrays block(set_, arrays_.radices.subspan(first), set_.lanes, true);
    std::vector<TilePass> passes;
    for (size_t pass = first; pass + 1 < arrays_.passes(); ++pass) {
      const KernelArguments arguments{.in_step = block.bytes(),
                                      .in_stride = arrays_.block_bytes(pass + 1),
                                      .out_stride = arrays_.block_bytes(pass + 1),
                                      .length = arrays_.radices[pass],
                                      .twiddles = late_twiddles(pass, first),
                                      .in_lookahead = lookahead(pass == first, set_, arrays_.radices[pass])};
      passes.push_back({pass_step(builder_, set_, Stage::middle, arguments,
                                  block.places(pass - first, nullptr, nullptr, lines_.inverse)),
                        early_twiddles(pass, first), run_bytes(pass), blocks_before(pass) / blocks_before(first)});
    }
    return std::make_unique<Tiled>(set_, all_blocks(first), lines_.threads, std::move(passes));
  }

  // A tile is a run of outputs.
  StepPtr last_pass() const {
    const size_t last = arrays_.passes() - 1;
    const int64_t points = arrays_.radices[last];
    const int64_t bytes = builder_.stored_bytes(lines_.fusion.out);
    const int64_t row_bytes = arrays_.columns * bytes;
    size_t inside = 0;
    while (inside < last && blocks_before(inside) * arrays_.columns * builder_.element_bytes < tuning::kPageBytes)
      ++inside;

    std::vector<ButterflyPlace> places;
    int64_t tile_bytes = 0;
    for (const int64_t block : arrays_.blocks(0, inside, lines_.inverse)) {
      for (int64_t vector = 0; vector < arrays_.vectors; ++vector) {
        const int64_t column = first_column(set_, arrays_.columns, vector) * bytes;
        places.push_back(
            {vector * arrays_.block_bytes(0) + block, tile_bytes + column, std::ssize(places) * run_bytes(last)});
      }
      tile_bytes += row_bytes;
    }
    std::vector<Tile> tiles;
    for (const int64_t block : arrays_.blocks(inside, last, lines_.inverse))
      tiles.push_back({block, std::ssize(tiles) * tile_bytes, std::ssize(tiles)});
    const KernelArguments arguments{.in_step = arrays_.block_bytes(last),
                                    .in_stride = set_.vector_bytes,
                                    .out_stride = arrays_.block_rows(0) / points * row_bytes,
                                    .length = points,
                                    .twiddles = early_twiddles(last, inside, lines_.scale),
                                    .scale = lines_.scale,
                                    .inverse = lines_.inverse,
                                    .in_lookahead = 2 * lookahead(true, set_, points),
                                    .out_lookahead = lookahead(true, set_, points)};
    const int64_t blocks = std::ssize(places);
    return tiled(std::move(tiles),
                 {pass_step(builder_, set_, Stage::last, arguments, std::move(places), 0, lines_.fusion.out),
                  late_twiddles(last, inside), run_bytes(last), blocks});
  }

  Builder& builder_;
  const Lines& lines_;
  const KernelSet& set_;
  Arrays arrays_;
  size_t segment_pass_ = 0;  // a segment is one block of this pass
  int64_t segment_rows_;
};

}  // namespace

StepPtr plan_long_lines(Builder& builder, const Lines& lines, const Schedule& schedule) {
  StepPtr step = LongLinePlanner(builder, lines, schedule).plan();
  step->label = label_of(schedule, "long line");
  return step;
}

}  // namespace sheaf::impl::cpu::fft
