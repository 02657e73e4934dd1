// A line that outgrows the second-level cache takes the planar passes of a shorter one, but in tiles. The tiles of a
// pass share one short list of places and one small table of twiddle factors, they go to different threads, and each
// stays in cache through as many passes as it can.

#include <algorithm>
#include <cmath>

#include "backends/cpu/fft/steps/passes.hpp"
#include "backends/cpu/fft/steps/twiddles.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

struct Tile {
  int64_t in, out;
  int64_t bin = 0;  // indexes the factors of its passes
};

// `factors` has a run of twiddle factors for each bin. If `blocks` is zero, a tile takes its run as it is. Otherwise
// the step has that many runs of its own, and each is first multiplied by the tile's.
struct TilePass {
  std::unique_ptr<KernelStep> step;
  const std::byte* factors = nullptr;
  int64_t run_bytes = 0, blocks = 0;
};

class Tiled final : public Step {
 public:
  Tiled(const KernelSet& set, std::vector<Tile> tiles, const Planner& planner, Work whole, std::vector<TilePass> passes)
      : multiply_(set.kernel(KernelKind::planar_multiply)),
        element_bytes_(set.vector_bytes / set.lanes),
        tiles_(std::move(tiles)),
        share_(planner, {std::ssize(tiles_), whole.nanoseconds, whole.bytes}),
        passes_(std::move(passes)) {
    for (const TilePass& pass : passes_)
      pitch_ = std::max(pitch_, thread_pitch(pass.blocks * pass.run_bytes, share_.workers()));
    scratch_bytes = share_.workers() * pitch_;
    std::sort(tiles_.begin(), tiles_.end(), [](const Tile& a, const Tile& b) { return a.in < b.in; });
  }

  void run(const std::byte* in, std::byte* out, int64_t /*count*/, const Scratch& scratch) const override {
    share_.run([&](int64_t first, int64_t last, int worker) {
      std::byte* products = scratch.memory + worker * pitch_;
      for (const Tile& tile : std::span(tiles_).subspan(first, last - first)) {
        for (const TilePass& pass : passes_) {
          const std::byte* twiddles = pass.factors + tile.bin * pass.run_bytes;
          if (pass.blocks > 0) {
            multiply_({.length = pass.run_bytes / element_bytes_, .twiddles = twiddles}, pass.step->twiddles(),
                      products, pass.blocks, nullptr);
            twiddles = products;
          }
          pass.step->run_with(twiddles, in, tile.in, out + tile.out);
        }
      }
    });
  }

 private:
  Kernel multiply_;
  int64_t element_bytes_;
  std::vector<Tile> tiles_;
  WorkShare share_;
  std::vector<TilePass> passes_;
  int64_t pitch_ = 0;
};

class LongLinePlanner {
 public:
  LongLinePlanner(Builder& builder, const Lines& lines, const Schedule& schedule)
      : builder_(builder),
        lines_(lines),
        set_(*schedule.set),
        arrays_(builder, set_, std::span(schedule.radices).subspan(1), schedule.radices[0], true) {
    // The first passes go through the rows in segments, each of which is one block of a later pass.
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
    for (;
         pass < segment_pass_ && arrays_.block_bytes(pass) > builder_.costs.of_level2(builder_.costs.table.line_block);
         ++pass) {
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
    return tiled(std::move(tiles), std::move(passes));
  }

  StepPtr tiled(std::vector<Tile> tiles, std::vector<TilePass> passes) const {
    const double points = std::pow(8, passes.size());
    const Work whole{.nanoseconds = builder_.nanoseconds(arrays_.bytes(), points), .bytes = 2 * arrays_.bytes()};
    return std::make_unique<Tiled>(set_, std::move(tiles), builder_.planner_for(lines_.threads), whole,
                                   std::move(passes));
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
                                    .in_lookahead = lookahead(builder_, true, set_, arrays_.radices[pass])};
    return tiled(std::move(tiles),
                 {pass_step(builder_, set_, KernelKind::planar_twiddled_pass, arguments, std::move(places)),
                  arguments.twiddles, run_bytes(pass)});
  }

  StepPtr passes_in_cache(size_t first) const {
    const Arrays block(builder_, set_, arrays_.radices.subspan(first), set_.lanes, true);
    std::vector<TilePass> passes;
    for (size_t pass = first; pass + 1 < arrays_.passes(); ++pass) {
      const KernelArguments arguments{.in_step = block.bytes(),
                                      .in_stride = arrays_.block_bytes(pass + 1),
                                      .out_stride = arrays_.block_bytes(pass + 1),
                                      .length = arrays_.radices[pass],
                                      .twiddles = late_twiddles(pass, first),
                                      .in_lookahead = lookahead(builder_, pass == first, set_, arrays_.radices[pass])};
      passes.push_back({pass_step(builder_, set_, KernelKind::planar_twiddled_pass, arguments,
                                  block.places(pass - first, nullptr, nullptr, lines_.inverse)),
                        early_twiddles(pass, first), run_bytes(pass), blocks_before(pass) / blocks_before(first)});
    }
    return tiled(all_blocks(first), std::move(passes));
  }

  // A tile is a run of outputs.
  StepPtr last_pass() const {
    const size_t last = arrays_.passes() - 1;
    const int64_t points = arrays_.radices[last];
    const int64_t bytes = builder_.stored_bytes(lines_.fusion.out);
    const int64_t row_bytes = arrays_.columns * bytes;
    size_t inside = 0;
    while (inside < last && blocks_before(inside) * arrays_.columns * builder_.element_bytes < kFastRunBytes) ++inside;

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
                                    .in_lookahead = 2 * lookahead(builder_, true, set_, points),
                                    .out_lookahead = lookahead(builder_, true, set_, points)};
    const int64_t blocks = std::ssize(places);
    return tiled(std::move(tiles), {pass_step(builder_, set_, KernelKind::planar_last_pass, arguments,
                                              std::move(places), lines_.fusion.out),
                                    late_twiddles(last, inside), run_bytes(last), blocks});
  }

  Builder& builder_;
  const Lines& lines_;
  const KernelSet& set_;
  Arrays arrays_;
  size_t segment_pass_ = 0;  // a segment is one block of this pass
  int64_t segment_rows_;
};

Schedule estimate_long_line(Builder& builder, const Lines& lines) {
  const FftCosts& table = builder.costs.table;
  if (lines.length * builder.element_bytes < table.shared_line_bytes) return {};
  Schedule schedule = builder.passes.for_lines(true, lines);
  // More threads than two would gain more, but this is enough to choose the way.
  schedule.cost *= table.tiling / std::min(lines.threads, 2);
  return schedule;
}

StepPtr plan_long_line(Builder& builder, const Lines& lines, const Schedule& schedule) {
  StepPtr step = LongLinePlanner(builder, lines, schedule).plan();
  step->label = label_of(schedule, "long line");
  return step;
}

}  // namespace

constinit const Way<Lines> kLongLine{"fft.simd/long-line", estimate_long_line, plan_long_line};

}  // namespace sheaf::impl::cpu::fft
