// What the steps of steps.hpp do to one line, written once for a GPU's threads and for a CPU's vectors.
//
// There is no include guard, because this is compiled once for each instruction set and for CUDA. Include <cmath>,
// arithmetic.hpp and steps.hpp first; then this, inside a namespace within sheaf::impl, with SHEAF_STEP defined as the
// attributes of an inlined function.
//
// A step says which indices of a line it wants to visit, and its argument `each` shares them out:
//
//   each(begin, end, body)          calls body(pack, k), for the indices k to k + Pack::kWidth - 1; some may come twice
//   each.once(begin, end, body)     the same, where none may come twice
//   each.singly(begin, end, body)   the same, with a ScalarPack
//
// A pack has the members of ScalarPack, and its values have the operator *.

template <class Value>
struct Two {
  Value first, second;
};

// `Fused` says whether the vectors beside which it works round a product and a sum once.
template <class T, bool Fused>
struct ScalarPack {
  using Value = T;
  static constexpr int kWidth = 1;

  static SHEAF_STEP Value all(T value) { return value; }
  static SHEAF_STEP Value load(const T* from, int64_t /*stride*/ = 1) { return *from; }
  static SHEAF_STEP void store(Value value, T* to, int64_t /*stride*/ = 1) { *to = value; }
  static SHEAF_STEP Two<Value> load_pairs(const T* from) { return {from[0], from[1]}; }
  static SHEAF_STEP void store_pairs(Two<Value> pairs, T* to) {
    to[0] = pairs.first;
    to[1] = pairs.second;
  }
  static SHEAF_STEP Value reversed(Value value) { return value; }
  static SHEAF_STEP Value plus_product(Value sum, Value a, Value b) {
    return Fused ? std::fma(a, b, sum) : sum + a * b;
  }
  static SHEAF_STEP Value minus_product(Value sum, Value a, Value b) { return plus_product(sum, -a, b); }
  static SHEAF_STEP Value quotient_or_zero(Value a, Value b) { return (b == 0 ? 0 : a) / (b == 0 ? 1 : b); }
};

SHEAF_STEP int64_t clamped(int64_t value, int64_t least, int64_t most) {
  return value < least ? least : value > most ? most : value;
}

SHEAF_STEP int64_t offset_of(const ItemAxes& items, int64_t item) {
  int64_t offset = 0;
  for (int axis = items.count - 1; axis >= 0; --axis) {
    offset += take_digit(item, items.axes[axis].length) * items.axes[axis].stride;
  }
  return offset;
}

// ---- LineMap ----

template <class Value>
SHEAF_STEP Two<Value> in_order(Two<Value> pair, bool swapped) {
  if (swapped) return {pair.second, pair.first};
  return pair;
}

// A braided walk also reads the scalar after each that it takes going up, and the one before each going down.
template <Walk W, class Pack, class T>
SHEAF_STEP Two<typename Pack::Value> load_pair(const T* line, const PairSide& side, int64_t k) {
  using Pair = Two<typename Pack::Value>;
  const int64_t last = k + Pack::kWidth - 1;
  if constexpr (W == Walk::adjacent) {
    return Pack::load_pairs(line + side.first + 2 * k);
  } else if constexpr (W == Walk::mirrored) {
    return in_order(Pair{Pack::load(line + side.first + k), Pack::reversed(Pack::load(line + side.second - last))},
                    side.swapped);
  } else {
    return in_order(Pair{Pack::load_pairs(line + side.first + 2 * k).first,
                         Pack::reversed(Pack::load_pairs(line + side.second - 2 * last - 1).second)},
                    side.swapped);
  }
}

template <Walk From, Walk To, class T, class Each>
SHEAF_STEP void map_pairs(const PairRun& run, const T* in, const T* cosines, const T* sines, T* out, const Each& each) {
  // Copies, which the stores below cannot be thought to change.
  const PairSide from = run.from;
  const PairSide to = run.to;
  const int64_t count = run.count;
  const bool rotates = run.angles.period != 0;
  const auto first_factor = static_cast<T>(run.factors[0]);
  const auto second_factor = static_cast<T>(run.factors[1]);

  const auto mapped = [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE {
    using Pack = decltype(pack);
    auto pair = load_pair<From, Pack>(in, from, k);
    if (rotates) {
      const auto cos = Pack::load(cosines + k);
      const auto sin = Pack::load(sines + k);
      pair = {Pack::plus_product(cos * pair.first, sin, pair.second),
              Pack::minus_product(cos * pair.second, sin, pair.first)};
    }
    pair = {pair.first * Pack::all(first_factor), pair.second * Pack::all(second_factor)};
    return in_order(pair, To != Walk::adjacent && to.swapped);
  };
  each(0, To == Walk::braided ? (count + 1) / 2 : count, [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE {
    using Pack = decltype(pack);
    const auto pair = mapped(pack, k);
    if constexpr (To == Walk::adjacent) {
      Pack::store_pairs(pair, out + to.first + 2 * k);
    } else if constexpr (To == Walk::mirrored) {
      Pack::store(pair.first, out + to.first + k);
      Pack::store(Pack::reversed(pair.second), out + to.second - k - (Pack::kWidth - 1));
    } else {
      // The pairs at the other end of the run fill the gaps that these leave.
      const int64_t opposite = count - k - Pack::kWidth;
      const auto other = mapped(pack, opposite);
      Pack::store_pairs({pair.first, Pack::reversed(other.second)}, out + to.first + 2 * k);
      Pack::store_pairs({other.first, Pack::reversed(pair.second)}, out + to.first + 2 * opposite);
    }
  });
}

template <class T, class Each>
SHEAF_STEP void run_line(const LineMap& map, const StepOperands& operands, int64_t line, const Each& each) {
  const T* in = static_cast<const T*>(operands.in) + offset_of(map.in_lines, line);
  T* out = static_cast<T*>(operands.out) + offset_of(map.out_lines, line);
  const T* cosines = static_cast<const T*>(operands.factors);
  const T* sines = cosines == nullptr ? nullptr : cosines + map.sine_offset();
  for (const PairRun& run : map.runs) {
    if (run.count == 0) break;
    const Walk from = run.from.walk;
    if (run.to.walk == Walk::braided) {
      map_pairs<Walk::adjacent, Walk::braided>(run, in, cosines, sines, out, each);
    } else if (from == Walk::adjacent) {
      map_pairs<Walk::adjacent, Walk::mirrored>(run, in, cosines, sines, out, each);
    } else if (run.to.walk == Walk::adjacent) {
      from == Walk::mirrored ? map_pairs<Walk::mirrored, Walk::adjacent>(run, in, cosines, sines, out, each)
                             : map_pairs<Walk::braided, Walk::adjacent>(run, in, cosines, sines, out, each);
    } else {
      from == Walk::mirrored ? map_pairs<Walk::mirrored, Walk::mirrored>(run, in, cosines, sines, out, each)
                             : map_pairs<Walk::braided, Walk::mirrored>(run, in, cosines, sines, out, each);
    }
  }
  each.singly(0, map.move_count, [&](auto /*pack*/, int64_t index) SHEAF_ALWAYS_INLINE {
    const ScalarMove& move = map.moves[index];
    out[move.to] = move.from == ScalarMove::kZero ? 0 : in[move.from] * static_cast<T>(move.factor);
  });
}

// ---- CutTiles and PasteTiles ----

// The index whose value stands at `index`, or -1 if that is zero.
SHEAF_STEP int64_t index_within(int64_t index, int64_t extent, Beyond beyond) {
  if (index >= 0 && index < extent) return index;
  if (beyond == Beyond::zeros) return -1;
  if (beyond == Beyond::reflected) return index < 0 ? -index : extent - 2 - (index - extent);
  if (index < 0) return index + extent;
  return index < 2 * extent ? index - extent : index % extent;
}

struct TileRow {
  int64_t staged;      // its offset among the staged tiles
  int64_t offset;      // in the array, of index zero along the last axis
  int64_t start;       // the index of its first point along that axis
  int64_t begin, end;  // the points that lie inside the array
};

// Calls visit(row) for each row of a line.
template <class Visit>
SHEAF_STEP void for_each_row(const Tiling& tiling, Beyond beyond, int64_t first_item, int64_t line,
                             const Visit& visit) {
  const int64_t first_row =
      tiling.rows == 1 ? 0 : take_digit(line, ceil_div(tiling.rows, tiling.line_rows)) * tiling.line_rows;
  int64_t plane = tiling.planes == 1 ? 0 : take_digit(line, tiling.planes);
  int64_t tile = first_item + line;
  const auto start_along = [&](const TileAxis& axis) SHEAF_ALWAYS_INLINE {
    return axis.first + (axis.tiles == 1 ? 0 : take_digit(tile, axis.tiles)) * axis.step;
  };
  const TileAxis& along = tiling.axes[tiling.axis_count - 1];
  const int64_t start = start_along(along);
  const int64_t begin = clamped(-start, 0, along.points);
  const int64_t end = clamped(along.extent - start, begin, along.points);
  const TileAxis down = tiling.axis_count > 1 ? tiling.axes[tiling.axis_count - 2] : TileAxis{1, 0, 1, 0, 0, 1, 0};
  const int64_t top = start_along(down);

  int64_t staged = line * tiling.tile_pitch;
  int64_t offset = 0;
  bool is_inside = true;
  for (int index = tiling.axis_count - 3; index >= 0; --index) {
    const TileAxis& axis = tiling.axes[index];
    const int64_t point = take_digit(plane, axis.points);
    const int64_t at = index_within(start_along(axis) + point, axis.extent, beyond);
    is_inside &= at >= 0;
    offset += at * axis.stride;
    staged += point * axis.tile_stride;
  }
  const int64_t end_row = clamped(first_row + tiling.line_rows, 0, down.points);
  for (int64_t row = first_row; row < end_row; ++row) {
    const int64_t at = index_within(top + row, down.extent, beyond);
    const bool exists = is_inside && at >= 0;
    visit(TileRow{staged + row * down.tile_stride, offset + at * down.stride, start, exists ? begin : 0,
                  exists ? end : 0});
  }
}

template <class T, class Each>
SHEAF_STEP void fill_with_zeros(T* row, int64_t begin, int64_t end, const Each& each) {
  each(begin, end, [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE { pack.store(pack.all(0), row + k); });
}

template <class T, class Each>
SHEAF_STEP void cut_row(const CutTiles& cut, const StepOperands& operands, const TileRow& row, const Each& each) {
  const TileAxis axis = cut.axes[cut.axis_count - 1];
  const int parts = cut.parts;
  const Beyond beyond = cut.beyond;
  const T* array = static_cast<const T*>(operands.in) + row.offset;
  const T* window = static_cast<const T*>(operands.factors);
  T* staged = static_cast<T*>(operands.out) + row.staged;

  const auto copy_point = [&](int64_t point, int64_t index) SHEAF_ALWAYS_INLINE {
    const T* element = array + index * axis.stride;
    staged[point * parts] = window == nullptr ? element[0] : element[0] * window[point];
    if (parts == 2) staged[2 * point + 1] = element[1];
  };
  if (axis.stride == parts) {
    const T* from = array + row.start * parts;
    each(row.begin * parts, row.end * parts, [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE {
      pack.store(window == nullptr ? pack.load(from + k) : pack.load(from + k) * pack.load(window + k), staged + k);
    });
  } else {
    each.singly(row.begin, row.end,
                [&](auto /*pack*/, int64_t k) SHEAF_ALWAYS_INLINE { copy_point(k, row.start + k); });
  }
  if (beyond == Beyond::zeros) {
    fill_with_zeros(staged, 0, row.begin * parts, each);
  } else {
    const int64_t inside = row.end - row.begin;
    each.singly(0, axis.points - inside, [&](auto /*pack*/, int64_t k) SHEAF_ALWAYS_INLINE {
      const int64_t point = k < row.begin ? k : k + inside;
      copy_point(point, index_within(row.start + point, axis.extent, beyond));
    });
  }
  const int64_t filled = beyond == Beyond::zeros ? row.end : axis.points;
  fill_with_zeros(staged, filled * parts, axis.points * parts + cut.row_padding, each);
}

template <class T, class Each>
SHEAF_STEP void paste_row(const PasteTiles& paste, const StepOperands& operands, const TileRow& row, const Each& each) {
  const int64_t stride = paste.axes[paste.axis_count - 1].stride;
  const int parts = paste.parts;
  const T* staged = static_cast<const T*>(operands.in) + row.staged;
  T* to = static_cast<T*>(operands.out) + row.offset + row.start * stride;
  if (paste.squares) {
    each(0, row.end, [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE {
      const auto bin = pack.load_pairs(staged + 2 * k);
      pack.store(pack.plus_product(bin.first * bin.first, bin.second, bin.second), to + k * stride, stride);
    });
  } else if (stride == parts) {
    each(0, row.end * parts,
         [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE { pack.store(pack.load(staged + k), to + k); });
  } else {
    each.singly(0, row.end, [&](auto /*pack*/, int64_t k) SHEAF_ALWAYS_INLINE {
      to[k * stride] = staged[k * parts];
      if (parts == 2) to[k * stride + 1] = staged[2 * k + 1];
    });
  }
}

template <class T, class Each>
SHEAF_STEP void run_line(const CutTiles& cut, const StepOperands& operands, int64_t line, const Each& each) {
  for_each_row(cut, cut.beyond, operands.first_item, line,
               [&](const TileRow& row) SHEAF_ALWAYS_INLINE { cut_row<T>(cut, operands, row, each); });
}

template <class T, class Each>
SHEAF_STEP void run_line(const PasteTiles& paste, const StepOperands& operands, int64_t line, const Each& each) {
  for_each_row(paste, Beyond::zeros, operands.first_item, line,
               [&](const TileRow& row) SHEAF_ALWAYS_INLINE { paste_row<T>(paste, operands, row, each); });
}

// ---- MultiplySpectra ----

template <class T, class Each>
SHEAF_STEP void run_line(const MultiplySpectra& product, const StepOperands& operands, int64_t line, const Each& each) {
  const int64_t row = product.rows == 1 ? 0 : take_digit(line, product.rows);
  T* bins = static_cast<T*>(operands.out) + line * product.item_pitch + row * product.row_pitch;
  const T* kernel = static_cast<const T*>(operands.factors) + offset_of(product.kernels, operands.first_item + line) +
                    row * product.kernel_row_pitch;
  const auto re_scale = static_cast<T>(product.scale);
  const T im_scale = product.conjugate ? -re_scale : re_scale;
  each.once(0, product.bins, [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE {
    const auto x = pack.load_pairs(bins + 2 * k);
    const auto factor = pack.load_pairs(kernel + 2 * k);
    const auto re = factor.first * pack.all(re_scale);
    const auto im = factor.second * pack.all(im_scale);
    pack.store_pairs({pack.minus_product(x.first * re, x.second, im), pack.plus_product(x.second * re, x.first, im)},
                     bins + 2 * k);
  });
}

// ---- OverlapAdd ----

// Adds the group's frames into `count` cells of one signal, from `cell` on. Several cells must be alike: each inside
// the signal, and met by as many frames as any cell is, all of this group.
template <class T, class Each>
SHEAF_STEP void add_into_cells(const OverlapAdd& add, const FrameGroup& group, const T* staged, const T* window,
                               T* signal, int64_t cell, int64_t count, const Each& each) {
  const int64_t hop = add.hop;
  const int64_t stride = add.stride;
  const int64_t pitch = add.frame_pitch;
  const int64_t start = cell * hop - add.lead;
  const auto divisor = static_cast<T>(add.divisor);
  const int64_t end_frame = clamped(cell + 1, 0, add.frames);
  const bool continues = clamped(cell + 1 - add.overlap, 0, end_frame) < group.first_frame;
  const bool finishes = end_frame <= group.end_frame;
  // The earliest frame may end inside the cell, so the samples after that point have one term less.
  const int64_t begin = clamped(-start, 0, hop);
  const int64_t end = clamped(add.samples - start, begin, hop);
  const int64_t middle = clamped(add.window_length - (add.overlap - 1) * hop, begin, end);
  for (int part = 0; part < (middle < end ? 2 : 1); ++part) {
    const int64_t first_frame = clamped(cell + 1 + part - add.overlap, 0, end_frame);
    const int64_t first_added = clamped(first_frame, group.first_frame, group.end_frame);
    const int64_t terms = clamped(end_frame, first_added, group.end_frame) - first_added;
    // Where the cell begins within the first frame that is added, and within the first and the last that meet it.
    const int64_t added = (cell - first_added) * hop;
    const int64_t earliest = (cell - first_frame) * hop;
    const int64_t latest = finishes ? (cell + 1 - end_frame) * hop : earliest + 1;
    const T* first_values = staged + (first_added - group.staged_frame) * pitch + added;
    each.once(part == 0 ? begin : middle, part == 0 ? middle : end, [&](auto pack, int64_t k) SHEAF_ALWAYS_INLINE {
      auto squares = pack.all(0);
      for (int64_t at = earliest; at >= latest; at -= hop) {
        const auto weight = pack.load(window + at + k);
        squares = pack.plus_product(squares, weight, weight);
      }
      squares = squares * pack.all(divisor);
      T* samples = signal + (start + k) * stride;
      const T* values = first_values + k;
      for (int64_t left = count; left > 0; --left, samples += hop * stride, values += pitch) {
        auto sum = continues ? pack.load(samples, stride) : pack.all(0);
        for (int64_t term = 0; term < terms; ++term) {
          sum = pack.plus_product(sum, pack.load(window + added - term * hop + k),
                                  pack.load(values + term * (pitch - hop)));
        }
        pack.store(finishes ? pack.quotient_or_zero(sum, squares) : sum, samples, stride);
      }
    });
  }
}

template <class T, class Each>
SHEAF_STEP void run_line(const OverlapAdd& add, const StepOperands& operands, int64_t line, const Each& each) {
  const FrameGroup group = operands.group;
  int64_t cell = group.first_cell + take_digit(line, ceil_div(group.cells, add.line_cells)) * add.line_cells;
  const int64_t end = clamped(cell + add.line_cells, 0, group.first_cell + group.cells);
  T* signal = static_cast<T*>(operands.out) + offset_of(add.signals, operands.first_item + line);
  const T* staged = static_cast<const T*>(operands.in) + line * add.item_pitch;
  const int64_t end_of_alike = clamped(clamped(add.whole_cells, 0, group.end_frame), 0, end);
  while (cell < end) {
    const bool starts_alike = cell + 1 - add.overlap >= group.first_frame && cell * add.hop >= add.lead;
    const int64_t count = starts_alike && cell < end_of_alike ? end_of_alike - cell : 1;
    add_into_cells(add, group, staged, static_cast<const T*>(operands.factors), signal, cell, count, each);
    cell += count;
  }
}
