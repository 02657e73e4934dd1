#include "backends/cuda/spectral/shared_item.hpp"

#include <algorithm>

namespace sheaf::impl::cuda {

Spots sums_of(const Spots& outer, const Spots& inner) {
  Spots sums;
  for (const Spot& first : outer) {
    for (const Spot& second : inner) sums.push_back({first.slot + second.slot, first.offset + second.offset});
  }
  return sums;
}

ItemProgram::ItemProgram(Real real, const Axes<SharedBatchAxis>& batch, int64_t item_scalars,
                         const DeviceLimits& limits) {
  int64_t count = 1;
  for (const SharedBatchAxis& axis : batch) count = capped_product(count, axis.length);
  if (count > kMostSharedItems) refusal_ = kTooManyItems.reason;
  if (item_scalars > std::min(kMostSharedScalars, limits.shared_bytes / bytes_of(real))) {
    refusal_ = kTooLargeAnItem.reason;
  }
  if (refusal_ != nullptr) return;
  arguments.stored = real;
  arguments.scale = 1;
  arguments.item_scalars = static_cast<int>(item_scalars);
  set_batch(batch, items_in_group(count, batch.empty() ? 1 : batch.back().length,
                                  arguments.item_scalars * bytes_of(real), limits));
  arguments.in.accesses = arguments.out.accesses = kNoTable;
}

std::vector<int> ItemProgram::in_every_item(const Spots& spots) const {
  std::vector<int> slots;
  for (int item = 0; item < arguments.items; ++item) {
    for (const Spot& spot : spots) slots.push_back(item * arguments.item_scalars + static_cast<int>(spot.slot));
  }
  return slots;
}

bool ItemProgram::transfer(bool in, Spots spots) {
  const int64_t stride =
      (in ? arguments.batch[0].in_stride : arguments.batch[0].out_stride) / bytes_of(arguments.stored);
  Spots items;
  for (int item = 0; item < arguments.items; ++item) items.push_back({item * arguments.item_scalars, item * stride});
  spots = sums_of(items, spots);
  // In the order of their addresses, neighbouring threads coalesce.
  std::ranges::sort(spots, {}, &Spot::offset);
  std::vector<uint16_t> slots;
  std::vector<int32_t> offsets;
  for (const Spot& spot : spots) {
    if (magnitude(spot.offset) > INT32_MAX) return false;
    slots.push_back(static_cast<uint16_t>(spot.slot));
    offsets.push_back(static_cast<int32_t>(spot.offset));
  }
  (in ? arguments.in : arguments.out) = {
      {}, false, static_cast<int>(spots.size()), add_table(slots), add_table(offsets), kNoTable};
  return true;
}

}  // namespace sheaf::impl::cuda
