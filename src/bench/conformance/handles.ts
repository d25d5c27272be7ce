import { MARKER, wordFrom } from '../../runtime/plugin/native.ts';
import { checkIfPresent } from '../../runtime/plugin/runtime.ts';
import { type Check, must, type Subject } from './check.ts';

const LIBRARIES = ['blas', 'blaslt', 'dnn'] as const;
const DEFAULT_MATH_MODE = 0;
/** Paddle makes handles for each of its contexts, so releasing one must not end the library. */
const ROUNDS = 2;

function createAndRelease({ device }: Subject, library: (typeof LIBRARIES)[number]): undefined {
  using stream = device.createStream();
  const { slots } = device;
  for (let round = 0; round < ROUNDS; round++) {
    const handle = wordFrom((output) => {
      if (library === 'blaslt') slots.check('init_blaslt_handle', device.handle, output);
      else slots.check(`init_${library}_handle`, device.handle, output, stream.handle);
    });
    const breach = `init_${library}_handle returned success without giving a handle`;
    must(handle !== MARKER && handle !== 0n, breach, 'Paddle hands it to kernels. Write one, or leave the slot empty.');
    if (library === 'blas') checkIfPresent(slots, 'blas_set_math_mode', device.handle, handle, DEFAULT_MATH_MODE);
    checkIfPresent(slots, `destroy_${library}_handle`, device.handle, handle);
  }
}

export const HANDLE_CHECKS: Check[] = LIBRARIES.map((library) => ({
  name: library,
  needs: [`init_${library}_handle`],
  run: (subject) => createAndRelease(subject, library),
}));
