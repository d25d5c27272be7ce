import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, vi } from 'vitest';
import { testScenarios } from '../sim/scenarios.ts';

const cache = mkdtempSync(join(tmpdir(), 'ascend-rt-test-'));
vi.stubEnv('XDG_CACHE_HOME', cache);
vi.stubEnv('CC', 'cc -Werror -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all');
afterAll(() => rmSync(cache, { recursive: true, force: true }));

// The simulator reports a failed allocation itself, and a scenario asks it for far too much.
testScenarios({ ASAN_OPTIONS: 'allocator_may_return_null=1' });
