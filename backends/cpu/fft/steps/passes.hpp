#pragma once

#include <span>
#include <vector>

#include "backends/cpu/fft/lines/lines.hpp"

// Decimation in frequency down columns, `lanes` of them to a vector.
namespace sheaf::impl::cpu::fft {

// Columns in rows of memory. The last vector of a row overlaps its neighbour if it must.
struct ColumnView {
  Place place;
  int64_t item_step, row_stride;
  bool cold = false;
  std::optional<Real> stored{};  // if the pass converts or pads
  int64_t bytes = 0;             // of an item that is read so
};

// Between the first pass and the last, each vector of columns is an array of its own, where passes run in place. A
// pass splits each block of an array into shorter ones; the last undoes the digit reversal that this leaves.
class Arrays {
 public:
  Arrays(const KernelSet& set, std::span<const int64_t> radices, int64_t columns, bool of_line = false);

  size_t passes() const { return radices.size(); }
  int64_t block_rows(size_t pass) const { return rows_[pass]; }
  int64_t block_bytes(size_t pass) const { return bytes_[pass]; }
  int64_t bytes() const { return vectors * block_bytes(0); }
  int64_t offset_of_row(int64_t row) const;

  // The offsets of the blocks that the passes [first, last) make of one, in the order of the outputs that they lead to.
  std::vector<int64_t> blocks(size_t first, size_t last, bool inverse) const;

  // `in` is null if the pass reads the arrays, and `out` unless it is the last.
  std::vector<ButterflyPlace> places(size_t pass, const ColumnView* in, const ColumnView* out, bool inverse) const;

  const KernelSet& set;
  const std::span<const int64_t> radices;
  const int64_t columns, vectors;
  const bool of_line;  // the columns are the outputs of a transposing pass

 private:
  std::vector<int64_t> rows_, bytes_;
};

// Blocks that are a large power of two apart would share a few sets of the cache.
inline int64_t unaliased(int64_t block_bytes) {
  constexpr int64_t kConflictingBytes = 1024;
  return block_bytes % kConflictingBytes == 0 ? block_bytes + kCacheLineBytes : block_bytes;
}

// How many butterflies early a pass fetches one of its sides.
int lookahead(bool cold, const KernelSet& set, int64_t points);

// The kernel of a pass of `arguments.length` points, with twiddles if `arguments` has them. A first or a last pass is
// fused if its side in memory is `stored`.
std::unique_ptr<KernelStep> pass_step(Builder& builder, const KernelSet& set, Stage stage, KernelArguments arguments,
                                      std::vector<ButterflyPlace> places, int group_shift = 0,
                                      std::optional<Real> stored = {});

// The same for the pass between real points and a half spectrum, which is the first or the last.
StepPtr real_pass_step(Builder& builder, const KernelSet& set, Stage stage, KernelArguments arguments,
                       std::vector<ButterflyPlace> places, int group_shift = 0, std::optional<Real> stored = {});

// The first pass of lines of `length` points, for the first `rows` rows of `arrays`.
std::unique_ptr<KernelStep> transposing_step(Builder& builder, const Arrays& arrays, const Lines& lines, int64_t rows,
                                             int64_t in_step, int64_t out_step);

struct PassChain {
  // A null `in` means that the data is in the arrays.
  void add(const Arrays& arrays, const ColumnView* in, Place place, const ColumnView& out, double scale = 1) const;

  // Null for a pass that needs none.
  const std::byte* twiddles(const Arrays& arrays, size_t pass, double scale) const;

  Builder& builder;
  Chain& chain;
  bool inverse;
  int group_shift = 0;  // an item of the passes is 2^group_shift items of the chain
};

// "16x8", and "avx2 what 16x8".
std::string label_of(std::span<const int64_t> radices);
std::string label_of(const Schedule& schedule, const char* what);

}  // namespace sheaf::impl::cpu::fft
