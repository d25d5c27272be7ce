#include "runtime/handles.h"

/* A handle packs a table index and that entry's generation into what looks like an aligned user-space address. */
enum { ALIGNMENT_BITS = 4, INDEX_BITS = 24, GENERATION_BITS = 18 };

typedef struct {
  HandleKind kind;
  uint32_t generation;
  size_t next_free; /* index plus one */
  void *object;
} Entry;

static Entry *entries;
static size_t entry_count, capacity, first_free;

static size_t index_of(const void *handle) { return ((uintptr_t)handle >> ALIGNMENT_BITS) % (1u << INDEX_BITS); }

static void *handle_at(size_t index) {
  return (void *)(((uintptr_t)entries[index].generation << INDEX_BITS | index) << ALIGNMENT_BITS);
}

static size_t free_index(void) {
  if (first_free != 0) {
    size_t index = first_free - 1;
    first_free = entries[index].next_free;
    return index;
  }
  if (entry_count == capacity) {
    capacity = GREATER(2 * capacity, 64);
    entries = sim_resize(entries, capacity * sizeof *entries);
  }
  entries[entry_count].generation = 0;
  return entry_count++;
}

void *sim_handle_open(HandleKind kind, void *object) {
  size_t index = free_index();
  entries[index] = (Entry){kind, entries[index].generation % (1u << GENERATION_BITS) + 1, 0, object};
  return handle_at(index);
}

void sim_handle_close(const void *handle) {
  size_t index = index_of(handle);
  entries[index] = (Entry){HANDLE_FREE, entries[index].generation, first_free, NULL};
  first_free = index + 1;
}

void *sim_handle_object(HandleKind kind, const void *handle) {
  size_t index = index_of(handle);
  bool is_open = index < entry_count && entries[index].kind == kind && handle_at(index) == handle;
  return is_open ? entries[index].object : NULL;
}

void *sim_handle_next(HandleKind kind, size_t *cursor) {
  while (*cursor < entry_count) {
    Entry *entry = &entries[(*cursor)++];
    if (entry->kind == kind) return entry->object;
  }
  return NULL;
}

size_t sim_handle_count(HandleKind kind) {
  size_t count = 0;
  FOR_EACH_HANDLE(void, object, kind) count++;
  return count;
}
