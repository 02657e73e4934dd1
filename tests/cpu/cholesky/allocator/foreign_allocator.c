/* Replaces malloc, as jemalloc and tcmalloc do, and defines one of LAPACK's names, as MKL does. A block of this
 * allocator that reaches glibc's free ends the process. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void dpotrf_(void) { __builtin_trap(); }

static unsigned char arena[1 << 28];
static size_t used;

/* The two words before a block hold its size, and one that glibc takes for an impossible size. */
void* memalign(size_t alignment, size_t bytes) {
  if (alignment < 16) alignment = 16;
  if (bytes > sizeof arena) return NULL;
  const size_t room = bytes + 16 + alignment;
  const size_t start = __atomic_fetch_add(&used, room, __ATOMIC_RELAXED);
  if (start + room > sizeof arena) return NULL;
  unsigned char* block = arena + start + 16;
  block += -(uintptr_t)block & (alignment - 1);
  const size_t header[2] = {bytes, SIZE_MAX - 15};
  memcpy(block - sizeof header, header, sizeof header);
  return block;
}

void* aligned_alloc(size_t alignment, size_t bytes) { return memalign(alignment, bytes); }
void* malloc(size_t bytes) { return memalign(16, bytes); }
void* calloc(size_t count, size_t bytes) { return memalign(16, count * bytes); } /* no block is used twice */
void free(void* block) { (void)block; }

int posix_memalign(void** block, size_t alignment, size_t bytes) {
  *block = memalign(alignment, bytes);
  return *block == NULL;
}

void* realloc(void* block, size_t bytes) {
  void* moved = memalign(16, bytes);
  size_t old_bytes = 0;
  if (block != NULL) memcpy(&old_bytes, (unsigned char*)block - 16, sizeof old_bytes);
  if (moved != NULL && old_bytes > 0) memcpy(moved, block, old_bytes < bytes ? old_bytes : bytes);
  return moved;
}
