/* Host functions that run in stream order. */
#pragma once
#include "runtime/tasks.h"

/* With a `thread` it waits for that thread's aclrtProcessReport; with 0 the runtime starts one. */
int sim_queue_callback(Stream *stream, aclrtCallback function, void *data, uint64_t thread, bool blocks_stream);
