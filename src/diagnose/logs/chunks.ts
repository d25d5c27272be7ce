import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';
import { STANDARD_INPUT } from '../../formats/text-file.ts';
import { KIB } from '../../report/units.ts';

const READ_BYTES = 256 * KIB;
/** Larger strings go to a part of V8's heap that is much slower to allocate from. */
const CHUNK_BYTES = 32 * KIB;
const SAMPLE_CHARS = 4096;
const MAX_CONTROL_SHARE = 0.02;
/** Runs, since a log that was truncated while open starts with one long run of NULs. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what tells a binary file from text
const CONTROL_RUNS = /[\x00-\x06\x0e-\x1a]+/g;

function open(path: string): Readable {
  if (path === STANDARD_INPUT) return process.stdin;
  const file = createReadStream(path, { highWaterMark: READ_BYTES });
  // A failure of either stream reaches whoever reads the last.
  return path.endsWith('.gz') ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file;
}

function isBinary(text: string): boolean {
  const sample = text.slice(0, SAMPLE_CHARS);
  const runs = sample.match(CONTROL_RUNS)?.length ?? 0;
  return runs > 1 && runs > sample.length * MAX_CONTROL_SHARE;
}

/** A log's text, chunk by chunk. */
export async function* chunksOf(path: string): AsyncGenerator<string> {
  const decoder = new StringDecoder();
  let isFirst = true;
  for await (const bytes of open(path) as AsyncIterable<Buffer>) {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
      const chunk = decoder.write(bytes.subarray(start, start + CHUNK_BYTES));
      if (isFirst && isBinary(chunk)) throw new Error('it is not UTF-8 text');
      yield isFirst ? chunk.replace(/^\uFEFF/, '') : chunk;
      isFirst = false;
    }
  }
}
