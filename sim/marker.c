/* Linked into every simulated library, so that a client can tell it from the vendor's. */
int ascendRtSimulator(void) { return 1; }
