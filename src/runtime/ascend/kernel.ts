import type { Address, Batch, Device, Stream } from '../backend.ts';
import { createdHandle, type Library } from '../library.ts';
import { c, call } from '../signature.ts';
import type { AscendDevice } from './device.ts';
import type { AscendStream } from './stream.ts';

export const KERNEL_CALLS = {
  aclrtBinaryLoadFromFile: call(c.text, c.struct, c.pointers),
  aclrtBinaryUnLoad: call(c.handle),
  aclrtBinaryGetFunction: call(c.handle, c.text, c.pointers),
  aclrtBinaryGetFunctionByEntry: call(c.handle, c.u64, c.pointers),
  aclrtKernelArgsInit: call(c.handle, c.pointers),
  aclrtKernelArgsAppend: call(c.handle, c.memory, c.size, c.pointers),
  aclrtKernelArgsFinalize: call(c.handle),
  aclrtLaunchKernelWithConfig: call(c.handle, c.u32, c.handle, c.struct, c.handle, c.handle),
};

/** A kernel's name, or the tiling key of one among an operator's several. */
export type KernelEntry = string | bigint;

/** A file of kernels, loaded on one of CANN's devices. Release it after the streams that ran them. */
export class KernelBinary implements Disposable {
  private readonly device: AscendDevice;
  private readonly calls: Library<typeof KERNEL_CALLS>;
  private readonly handle: Address;
  private readonly release: () => void;

  constructor(device: Device, absolutePath: string) {
    this.device = device as AscendDevice;
    this.calls = this.device.runtime.bind(KERNEL_CALLS);
    this.handle = this.library.create('aclrtBinaryLoadFromFile', absolutePath, null, createdHandle);
    // It lives in device memory, and like memory it must be left alone once a wait has failed.
    this.release = this.device.resources.own('memory', () => this.library.check('aclrtBinaryUnLoad', this.handle));
  }

  find(entry: KernelEntry): Address {
    if (typeof entry === 'string')
      return this.library.create('aclrtBinaryGetFunction', this.handle, entry, createdHandle);
    return this.library.create('aclrtBinaryGetFunctionByEntry', this.handle, entry, createdHandle);
  }

  /**
   * Each of `args` is one parameter's bytes, so a buffer's is its address. A thread has only one argument list:
   * preparing another launch spoils this one.
   */
  prepare(kernel: Address, blocks: number, args: readonly Uint8Array[], stream: Stream): Batch {
    const { library } = this;
    const list = library.create('aclrtKernelArgsInit', kernel, createdHandle);
    for (const bytes of args) library.check('aclrtKernelArgsAppend', list, bytes, bytes.length, createdHandle);
    library.check('aclrtKernelArgsFinalize', list);
    const { handle } = stream as AscendStream;
    return this.device.inContext(
      library.prepare('aclrtLaunchKernelWithConfig', kernel, blocks, handle, null, list, null),
    );
  }

  [Symbol.dispose](): void {
    this.release();
  }

  private get library(): Library<typeof KERNEL_CALLS> {
    this.device.makeCurrent();
    return this.calls;
  }
}
