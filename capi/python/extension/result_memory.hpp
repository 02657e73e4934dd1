// The memory of large results, as the four functions of a NumPy allocator. It starts on a cache line, whereas NumPy's
// own makes every wide store touch two. NumPy calls these with the GIL held.
#pragma once

#include <cstddef>

namespace sheaf::python {

void* allocate_result(void* context, size_t bytes);
void* allocate_zeroed_result(void* context, size_t count, size_t element_bytes);
void* resize_result(void* context, void* memory, size_t bytes);
void free_result(void* context, void* memory, size_t bytes);

// Gives back the memory that is kept for later results.
void release_spare_results();

}  // namespace sheaf::python
