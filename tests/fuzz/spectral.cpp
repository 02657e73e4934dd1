#include "tests/fuzz/spectral.hpp"

#include "tests/fuzz/fuzz.hpp"

namespace sheaf::test {
namespace {

// A transform of 2^31 points may be planned in earnest, with all of the machine's memory.
constexpr int kLeastExponent = 41;

using Lists = std::vector<Extents*>;

// Spoils a flag, a list or a number. `per_axis` are the lists with an entry for each axis of the array.
void corrupt_array(Random& random, ArrayCase& array, Corruptible arguments, Lists per_axis, const Lists& per_listed) {
  per_axis.insert(per_axis.end(), {&array.shape, &array.in_strides, &array.out_strides});
  per_axis.insert(per_axis.end(), per_listed.begin(), per_listed.end());
  if (random.chance(12)) {
    array.flags ^= uint32_t{1} << (random.chance(90) ? random.between(0, 10) : random.between(11, 31));
  } else if (random.chance(6)) {
    per_axis[random.index(per_axis.size())]->clear();
  } else {
    if (random.chance(20)) array.in_strides = array.out_strides = {};
    for (Extents* entries : per_axis) {
      for (int64_t& entry : *entries) arguments.add_sizes({&entry});
    }
    arguments.corrupt_one(random, kLeastExponent);
  }
}

// A list keeps the length that the descriptor claims for it, if that is anywhere near valid.
template <class List>
void fit(List& entries, int64_t count, typename List::value_type filler = 1) {
  if (!entries.empty() && count >= 1 && count <= 2 * SHEAF_MAX_RANK) entries.resize(count, filler);
}

}  // namespace

void corrupt(Random& random, DctCase& dct) {
  Corruptible arguments;
  arguments.add_enums({&dct.kind, &dct.precision, &dct.axis_count, &dct.scaling});
  for (int32_t& kind : dct.kinds) arguments.add_enums({&kind});
  corrupt_array(random, dct.array, arguments, {}, {&dct.axes, &dct.lengths});
  fit(dct.axes, dct.axis_count);
  fit(dct.lengths, dct.axis_count);
  fit(dct.kinds, dct.axis_count, SHEAF_DST_II);
}

void corrupt(Random& random, ConvolutionCase& convolution) {
  Corruptible arguments;
  arguments.add_enums({&convolution.mode, &convolution.dtype, &convolution.axis_count});
  corrupt_array(random, convolution.array, arguments, {&convolution.kernel_shape, &convolution.kernel_strides},
                {&convolution.axes});
  fit(convolution.axes, convolution.axis_count);
}

void corrupt(Random& random, StftCase& stft) {
  Corruptible arguments;
  arguments.add_enums({&stft.kind, &stft.precision});
  arguments.add_sizes({&stft.window_length, &stft.hop, &stft.fft_length});
  const bool was_inverse = stft.is_inverse();
  corrupt_array(random, stft.array, arguments, {}, {});
  if (stft.is_inverse() != was_inverse) std::swap(stft.array.in_strides, stft.array.out_strides);
}

}  // namespace sheaf::test
