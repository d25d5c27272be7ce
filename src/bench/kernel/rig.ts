import { readFileSync } from 'node:fs';
import { writeFileAtomically } from '../../formats/atomic-file.ts';
import { fileProblem, usageError } from '../../report/errors.ts';
import type { Address, Device } from '../../runtime/backend.ts';
import { type Comparison, compareElements, UNWRITTEN_BYTE } from './compare.ts';
import { type Change, changeBetween, GuardedBuffer } from './guarded-buffer.ts';
import type { BufferArgument, KernelArgument } from './plan.ts';

/** What a launch left in one buffer. */
export interface BufferState {
  strayWrites: Change[];
  /** For an `in` buffer. */
  inputChange: Change | null;
  comparison: Comparison | null;
}

function readData(path: string, bytes: number): Buffer {
  let data: Buffer;
  try {
    data = readFileSync(path);
  } catch (error) {
    throw usageError(`cannot read ${path}: ${fileProblem(error)}`);
  }
  if (data.length !== bytes) throw usageError(`${path} changed its size during the run`);
  return data;
}

function addressBytes(address: Address): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(address);
  return bytes;
}

/** A kernel's arguments on a device. Should filling it fail, the device frees what was made when it closes. */
export class Rig implements Disposable {
  /** Each argument as the launch takes it. */
  readonly args: Buffer[];
  private readonly buffers: { argument: BufferArgument; memory: GuardedBuffer }[] = [];

  constructor(device: Device, args: readonly KernelArgument[]) {
    this.args = args.map((argument, position) => {
      if (argument.role === 'value') return Buffer.from(argument.hex, 'hex');
      const { role, source, bytes } = argument;
      const memory = new GuardedBuffer(device, bytes, position);
      this.buffers.push({ argument, memory });
      if (source === undefined) device.fill(memory.address, role === 'out' ? UNWRITTEN_BYTE : 0, bytes);
      else memory.write(readData(source, bytes));
      return addressBytes(memory.address);
    });
  }

  /** In the order of the buffers. Outputs are saved even when wrong, since that is when they are wanted most. */
  inspect(saveOutputs: boolean): BufferState[] {
    return this.buffers.map(({ argument, memory }) => {
      const { role, bytes, source, target, expected } = argument;
      const data = memory.read(0, role === 'workspace' ? 0 : bytes);
      if (saveOutputs && target !== undefined) writeFileAtomically(target, data);
      return {
        strayWrites: memory.strayWrites(),
        inputChange: role === 'in' && source !== undefined ? changeBetween(readData(source, bytes), data) : null,
        comparison: expected ? compareElements(data, readData(expected.path, bytes), expected.tolerance) : null,
      };
    });
  }

  strayWrites(): Change[][] {
    return this.buffers.map(({ memory }) => memory.strayWrites());
  }

  [Symbol.dispose](): void {
    for (const { memory } of this.buffers.splice(0)) memory[Symbol.dispose]();
  }
}
