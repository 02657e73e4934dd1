// The way from the input's boxes to the output's. It depends only on what all processes know, so all find the same.
#pragma once

#include "split.hpp"

namespace sheaf::distributed {

// Between two exchanges, each process transforms its box along `axes`. The first and the last phase may have none.
struct Phase {
  AxisSet axes;
  Tiling before, after;
};
using Route = std::vector<Phase>;

// The route with the fewest exchanges whose boxes stay about as small as the caller's. `order` is that of the input in
// memory. Neither array is empty.
Route find_route(const Transform& transform, const Tiling& in, const Tiling& out, const Order& order);

// A route through the view of a split axis. It leads from and to the caller's tilings, once those are aligned.
struct SplitRoute {
  Split split;
  Tiling in, out;
  Route route;
};

// Splitting takes more exchanges. So there is a result only if `unsplit` outgrows the caller's boxes, and this helps.
std::optional<SplitRoute> find_split_route(const Transform& transform, const Tiling& in, const Tiling& out,
                                           const Order& order, const Route& unsplit);

// The tilings of sheaf_mpi_fft_boxes, for the input and the output.
std::pair<Tiling, Tiling> suggest_tilings(const Transform& transform, bool pencils, bool same_cuts, int process_count);

}  // namespace sheaf::distributed
