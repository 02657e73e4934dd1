#include "backends/cuda/matrix/tile_kernel.hpp"
#include "backends/cuda/runtime/scalars.cuh"

namespace sheaf::impl::cuda {
namespace {

// Where a tile begins: in elements along its own axes, and in bytes along the outer ones.
struct TileOrigin {
  int64_t first[kTileAxes];
  int64_t outer_offset[kTileOperands];
};

SHEAF_DEVICE TileOrigin origin_of(const TileArguments& arguments, int64_t index) {
  TileOrigin origin{};
  SHEAF_UNROLL
  for (int axis = 0; axis < kTileAxes; ++axis) {
    origin.first[axis] = take_digit(index, arguments.tiles[axis]) * arguments.extent[axis];
  }
  SHEAF_NO_UNROLL
  for (int axis = 0; axis < arguments.outer_count; ++axis) {
    const int64_t digit = take_digit(index, arguments.outer[axis].length);
    SHEAF_UNROLL
    for (int operand = 0; operand < kTileOperands; ++operand) {
      origin.outer_offset[operand] += digit * arguments.outer[axis].stride[operand];
    }
  }
  return origin;
}

struct Place {
  int x, y, z;
  bool inside;
};

class Tile {
 public:
  SHEAF_DEVICE Tile(const TileArguments& arguments, const TileOrigin& origin, bool mirrored) : arguments_(arguments) {
    const int64_t first[] = {mirrored ? origin.first[kY] : origin.first[kX],
                             mirrored ? origin.first[kX] : origin.first[kY], origin.first[kZ]};
    diagonal_ = static_cast<int>(arguments.triangle * (first[kX] - first[kY]));
    SHEAF_UNROLL
    for (int axis = 0; axis < kTileAxes; ++axis) {
      const int64_t left = arguments.length[axis] - first[axis];
      extent_[axis] = left < arguments.extent[axis] ? static_cast<int>(left) : arguments.extent[axis];
    }
    SHEAF_UNROLL
    for (int index = 0; index < kTileOperands; ++index) {
      const TileOperand& operand = arguments.operands[index];
      offset_[index] = origin.outer_offset[index] + first[kX] * operand.stride[kX] + first[kY] * operand.stride[kY] +
                       first[kZ] * operand.stride[kZ];
    }
    first_item_ = first[kZ];
  }

  template <bool AlongY, int Run>
  SHEAF_DEVICE Place place(int run_index) const {
    const TileWalk& walk = AlongY ? arguments_.along_y : arguments_.along_x;
    const int line = quotient(run_index, walk.runs_in_line);
    const int along = (run_index - line * walk.runs_in_line.value) * Run;
    const int z = quotient(line, walk.lines);
    const int across = line - z * walk.lines.value;
    const int x = AlongY ? across : along;
    const int y = AlongY ? along : across;
    const bool in_triangle = Run > 1 || diagonal_ + arguments_.triangle * (x - y) >= 0;
    return {x, y, z, x < extent_[kX] && y < extent_[kY] && z < extent_[kZ] && in_triangle};
  }

  SHEAF_DEVICE void* address(int index, const Place& place) const {
    const TileOperand& operand = arguments_.operands[index];
    const void* base = operand.by_pointer ? aligned<void* const>(operand.data)[first_item_ + place.z] : operand.data;
    return aligned<char>(base) + (offset_[index] + place.x * operand.stride[kX] + place.y * operand.stride[kY] +
                                  place.z * operand.stride[kZ]);
  }

 private:
  static SHEAF_DEVICE int quotient(int dividend, SmallDivisor divisor) {
    return static_cast<int>(high_product(2 * dividend, divisor.multiplier));
  }

  const TileArguments& arguments_;
  int extent_[kTileAxes];
  int diagonal_;
  int64_t offset_[kTileOperands];
  int64_t first_item_;
};

// Negation would not keep the payload of a NaN.
template <class T>
SHEAF_DEVICE T with_sign_flipped(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  return bits_as<T>(bits_as<Bits>(value) ^ Bits{1} << (8 * sizeof(T) - 1));
}

template <bool Wide, bool IsComplex, bool Converts, bool Vectors>
struct TileBody {
  using Arguments = TileArguments;
  static constexpr int kMostThreads = kTileThreads;
  static constexpr int kFewestBlocks = !Wide ? 7 : IsComplex ? 5 : 6;

  static SHEAF_HOST_DEVICE constexpr TileVariant variant() { return {Wide, IsComplex, Converts, Vectors}; }
  static constexpr int kRun = variant().run();
  static constexpr int kParts = IsComplex ? 2 : 1;
  static constexpr int kScalars = kRun * kParts;
  // The loads that a thread has in flight for each source.
  static constexpr int kInFlight = !Converts ? 4 : Wide ? 1 : IsComplex || !Vectors ? 2 : 4;

  using Compute = std::conditional_t<Wide, double, float>;
  using Element = Scalars<Compute, kParts>;
  using Values = Scalars<Compute, kScalars>;

  struct Runs {
    Place places[kInFlight];
    Values sums[kInFlight];
  };

  template <class Visit>
  static SHEAF_DEVICE void with_type_of(const TileOperand& operand, const Visit& visit) {
    if constexpr (Converts) {
      with_stored_type<Compute>(operand.real, visit);
    } else {
      visit(Compute{});
    }
  }

  // No product is fused with a sum, so that the two terms of an add are rounded alike.
  static SHEAF_DEVICE void scale(Values& values, const TileTerm& term) {
    const auto re = static_cast<Compute>(term.re);
    const auto im = static_cast<Compute>(term.im);
    SHEAF_UNROLL
    for (int index = 0; index < kScalars; index += kParts) {
      Compute& first = values.at[index];
      Compute& last = values.at[index + kParts - 1];
      if (IsComplex && term.conjugate) last = with_sign_flipped(last);
      if (IsComplex && term.scaling == Scaling::complex) {
        const Compute real_part = first;
        first = rounded_product(re, real_part) - rounded_product(im, last);
        last = rounded_product(re, last) + rounded_product(im, real_part);
      } else if (term.scaling != Scaling::none) {
        first = rounded_product(re, first);
        if (IsComplex) last = rounded_product(re, last);
      }
    }
  }

  template <bool AlongY>
  static SHEAF_DEVICE Runs runs_from(const Tile& tile, int first_run) {
    Runs runs{};
    SHEAF_UNROLL
    for (int each = 0; each < kInFlight; ++each) {
      runs.places[each] = tile.place<AlongY, kRun>(first_run + each * kTileThreads);
    }
    return runs;
  }

  // The first term is assigned and not added, which keeps its bits.
  template <bool Transposed>
  static SHEAF_DEVICE void add_terms(const Arguments& arguments, const Tile& tile, bool started, Runs& runs) {
    SHEAF_UNROLL
    for (int source = 0; source < 2; ++source) {
      if (source >= arguments.term_count || arguments.terms[source].transposed != Transposed) continue;
      Values terms[kInFlight];
      with_type_of(arguments.operands[source], [&](auto type) {
        Scalars<decltype(type), kScalars> stored[kInFlight]{};
        SHEAF_UNROLL
        for (int each = 0; each < kInFlight; ++each) {
          if (!runs.places[each].inside) continue;
          stored[each] = load_scalars<decltype(type), kScalars>(tile.address(source, runs.places[each]));
        }
        SHEAF_UNROLL
        for (int each = 0; each < kInFlight; ++each) terms[each] = converted<Compute>(stored[each]);
      });
      SHEAF_UNROLL
      for (int each = 0; each < kInFlight; ++each) {
        scale(terms[each], arguments.terms[source]);
        SHEAF_UNROLL
        for (int index = 0; index < kScalars; ++index) {
          Compute& sum = runs.sums[each].at[index];
          sum = started ? sum + terms[each].at[index] : terms[each].at[index];
        }
      }
      started = true;
    }
  }

  // Runs along y go into shared memory, and runs along x come out of it.
  template <bool AlongY>
  static SHEAF_DEVICE void exchange(const Arguments& arguments, Element* shared, Runs& runs) {
    SHEAF_UNROLL
    for (int each = 0; each < kInFlight; ++each) {
      const Place& place = runs.places[each];
      if (!place.inside) continue;
      Element* first = shared + variant().slot(arguments, place.x, place.y, place.z);
      SHEAF_UNROLL
      for (int step = 0; step < kRun; ++step) {
        Compute* scalars = runs.sums[each].at + step * kParts;
        Element element = AlongY ? Element{} : first[step];
        SHEAF_UNROLL
        for (int part = 0; part < kParts; ++part) {
          if (AlongY) {
            element.at[part] = scalars[part];
          } else {
            scalars[part] = element.at[part];
          }
        }
        if (AlongY) first[step * arguments.pitch] = element;
      }
    }
  }

  static SHEAF_DEVICE void read(const Arguments& arguments, const Tile& tile, Element* shared) {
    SHEAF_NO_UNROLL
    for (int first = thread_index(); first < arguments.run_count; first += kInFlight * kTileThreads) {
      Runs runs = runs_from<true>(tile, first);
      add_terms<true>(arguments, tile, false, runs);
      exchange<true>(arguments, shared, runs);
    }
  }

  static SHEAF_DEVICE void write(const Arguments& arguments, const Tile& tile, Element* shared) {
    SHEAF_NO_UNROLL
    for (int first = thread_index(); first < arguments.run_count; first += kInFlight * kTileThreads) {
      Runs runs = runs_from<false>(tile, first);
      if (arguments.transposes) exchange<false>(arguments, shared, runs);
      add_terms<false>(arguments, tile, arguments.transposes, runs);
      with_type_of(arguments.operands[kTileOut], [&](auto type) {
        SHEAF_UNROLL
        for (int each = 0; each < kInFlight; ++each) {
          if (!runs.places[each].inside) continue;
          store_scalars(tile.address(kTileOut, runs.places[each]), converted<decltype(type)>(runs.sums[each]));
        }
      });
    }
  }

  static SHEAF_DEVICE void run(const Arguments& arguments) {
    Element* shared = shared_memory<Element>();
    const int tile_slots = arguments.extent[kZ] * arguments.item_pitch;
    for (int64_t index = block_index(); index < arguments.tile_count; index += grid_blocks()) {
      const TileOrigin origin = origin_of(arguments, index);
      if (arguments.mirrors && origin.first[kX] < origin.first[kY]) continue;
      const int images = arguments.mirrors && origin.first[kX] != origin.first[kY] ? 2 : 1;
      if (arguments.transposes) {
        if (index != block_index()) sync_block();  // the last tile is still being read
        SHEAF_NO_UNROLL
        for (int image = 0; image < images; ++image) {
          read(arguments, Tile(arguments, origin, image == 1), shared + image * tile_slots);
        }
        sync_block();
      }
      SHEAF_NO_UNROLL
      for (int image = 0; image < images; ++image) {
        write(arguments, Tile(arguments, origin, image == 1), shared + image * tile_slots);
      }
    }
  }
};

template <bool Wide, bool IsComplex, bool Converts>
Kernel<TileArguments> tile_kernel_with(bool vectors) {
  constexpr bool kHasVectors = TileVariant{Wide, IsComplex, Converts}.has_vectors();
  return vectors ? kernel_of<TileBody<Wide, IsComplex, Converts, kHasVectors>>()
                 : kernel_of<TileBody<Wide, IsComplex, Converts, false>>();
}

template <bool Wide, bool IsComplex>
Kernel<TileArguments> tile_kernel_for(const TileVariant& variant) {
  return variant.converts ? tile_kernel_with<Wide, IsComplex, true>(variant.vectors)
                          : tile_kernel_with<Wide, IsComplex, false>(variant.vectors);
}

}  // namespace

Kernel<TileArguments> tile_kernel(const TileVariant& variant) {
  if (variant.wide)
    return variant.complex ? tile_kernel_for<true, true>(variant) : tile_kernel_for<true, false>(variant);
  return variant.complex ? tile_kernel_for<false, true>(variant) : tile_kernel_for<false, false>(variant);
}

}  // namespace sheaf::impl::cuda
