/* Simulated devices have far more memory than the host, so filling them must fail before the host has to kill. */
#pragma once
#include "driver/support.h"

/* Whether the host, and this container, would still have an eighth of their memory after giving up `bytes`. */
bool sim_host_can_spare(uint64_t bytes);
