import { execFile } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { temporaryFolder } from './cli.ts';

const SOURCES = fileURLToPath(new URL('../fixtures/plugin', import.meta.url));
const CACHE = fileURLToPath(new URL('../../node_modules/.cache/fixture-plugin', import.meta.url));
const FLAGS = ['-O1', '-fPIC', '-Wall', '-Wextra', '-Werror'];

/** Paddle's interface. The fixture is laid out from these facts, never from the tables that it tests. */
export const abi = JSON.parse(readFileSync(join(SOURCES, 'abi.json'), 'utf8'));

export function offsetsIn(layout) {
  return { ...abi.stableOffsets, ...abi.layouts[layout].offsets };
}

export function compile(args, cwd = undefined) {
  return promisify(execFile)('cc', [...FLAGS, ...args], { cwd });
}

const files = readdirSync(SOURCES).sort();
const sourceText = files.map((file) => readFileSync(join(SOURCES, file), 'utf8')).join('');

/** The folder that `build` filled, made once for these sources and this key, also when test files race. */
async function cachedFolder(key, build) {
  const folder = join(
    CACHE,
    createHash('sha256')
      .update(process.arch + sourceText + key)
      .digest('hex')
      .slice(0, 20),
  );
  if (existsSync(folder)) return folder;
  const draft = `${folder}-${randomUUID()}`;
  mkdirSync(draft, { recursive: true });
  try {
    await build(draft);
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

let sharedObjects = null;

async function compileSharedParts() {
  const sources = files.filter((file) => file.endsWith('.c') && file !== 'entry.c').map((file) => join(SOURCES, file));
  const folder = await cachedFolder('objects', (draft) => compile(['-c', ...sources], draft));
  return readdirSync(folder).map((file) => join(folder, file));
}

/** Leaves only what Paddle cannot do without, and what the fixture needs in order to start. */
export const OPTIONAL_SLOTS =
  /^(?!(init|deinit|set|get|synchronize)_device$|get_device_(count|list)|initialize|device_memory_(de)?allocate|(create|record|destroy|synchronize)_event|memory_copy_(h2d|d2h|d2d))/;

/**
 * Builds the fixture plugin and gives its path. `faults` are the names that its sources test with `broken`, or
 * `crash:SLOT` and the like; `without` matches the slots to leave empty; `link` are more arguments for the linker.
 */
export async function buildPlugin({ layout = 'dev-1192', faults = [], without = /^$/, bytes = 0, link = [] } = {}) {
  const { paramsBytes, interfaceBytes, signatures } = abi.layouts[layout];
  const offsets = Object.entries(offsetsIn(layout)).filter(([slot]) => !without.test(slot));
  const header = [
    `#define PARAMS_BYTES ${paramsBytes}`,
    `#define INTERFACE_BYTES ${bytes || interfaceBytes}`,
    `#define VERSION_QUERIES_TAKE_DEVICE ${!signatures.get_runtime_version}`,
    `#define OFFSETS ${offsets.map(([slot, offset]) => `{"${slot}", ${offset}}`).join(', ')}`,
    `#define FAULTS ${faults.map((fault) => `"${fault}",`).join(' ')}`,
  ].join('\n');
  sharedObjects ??= compileSharedParts();
  const inputs = [join(SOURCES, 'entry.c'), ...(await sharedObjects), ...link];
  const folder = await cachedFolder(header + link.join(), (draft) => {
    writeFileSync(join(draft, 'build.h'), `${header}\n`);
    return compile(['-shared', '-I.', ...inputs, '-lm', '-pthread', '-o', 'libfixture.so'], draft);
  });
  return join(folder, 'libfixture.so');
}

/** For loading in the test's own process, which loads each file once, while the fixture fills its interface only once. */
export async function privateCopy(build = {}, change = (bytes) => bytes) {
  const file = join(temporaryFolder(), 'libcopy.so');
  writeFileSync(file, change(readFileSync(await buildPlugin(build))));
  return file;
}
