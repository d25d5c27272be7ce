/* The three kinds of event. */
#pragma once
#include "runtime/tasks.h"

typedef enum { EVENT_PLAIN, EVENT_WITH_FLAG, EVENT_EX } EventKind;

typedef struct {
  void *handle;
  int references; /* the handle and each queued task, since destroying an event does not wait for them */
  EventKind kind;
  uint32_t flags;
  Device *device;
  bool holds_slot;
  Mark *last_record, *last_wait;
  /* A WithFlag(SYNC) event is one bit on the device: a record sets it, a reset clears it, and waits watch it. */
  bool is_set;
  double set_at_us;
  uint64_t records, resets;
} Event;

#define WITH_EVENT(name, handle) WITH_HANDLE(Event, name, HANDLE_EVENT, handle)

bool sim_event_is_bit(const Event *event);
int sim_event_take_slot(Device *device);
void sim_event_drop(Event *event);
/* Destroys a device's events, and returns how many that was. */
size_t sim_events_destroy_on(const Device *device);
