import { DATA_TYPES } from '../../catalog/data-types.ts';
import { sum } from '../../report/collections.ts';
import type { Address, Device, DeviceBuffer } from '../../runtime/backend.ts';
import { type Comparison, PatternIo } from './pattern-io.ts';
import { POISON_BYTE, TestData } from './patterns.ts';
import { type BufferSizes, type CallSpec, type Shape, shapeOf, usesOneBuffer } from './shapes.ts';

/** Cleared with the output, and checked with it, so that a write past its end shows. */
const GUARD_BYTES = 64;
const GUARD = { tile: Buffer.alloc(GUARD_BYTES, POISON_BYTE), phaseBytes: 0 };

/** Where one call's input and output lie. */
export interface Layout {
  shape: Shape;
  elementBytes: number;
  send: Address;
  recv: Address;
  inputBytes: number;
  outputBytes: number;
  /** How much of the receiving buffer is in use; the guard follows. */
  usedBytes: number;
}

/** One rank's device buffers and the test data in them. */
export class CollectiveBuffers implements Disposable {
  private readonly io: PatternIo;
  private readonly sendBuffer: DeviceBuffer;
  private readonly recvBuffer: DeviceBuffer;
  private data: { key: string; value: TestData } | undefined;

  constructor(
    private readonly device: Device,
    private readonly rank: number,
    { sendBytes, recvBytes }: BufferSizes,
  ) {
    this.sendBuffer = device.allocate(sendBytes + GUARD_BYTES);
    this.recvBuffer = device.allocate(recvBytes + GUARD_BYTES);
    this.io = new PatternIo(device);
  }

  layoutOf(spec: CallSpec): Layout {
    const shape = shapeOf(spec, this.rank);
    const elementBytes = DATA_TYPES[spec.dataType].bytes;
    const inputBytes = shape.inputElements * elementBytes;
    const outputBytes = sum(shape.output.map(({ elements }) => elements)) * elementBytes;
    const sizes = { shape, elementBytes, inputBytes, outputBytes };
    const { address } = this.recvBuffer;
    if (!usesOneBuffer(spec)) return { ...sizes, send: this.sendBuffer.address, recv: address, usedBytes: outputBytes };
    const at = (offset = 0): Address => address + BigInt(offset * elementBytes);
    const [send, recv] = [at(shape.inPlace?.inputOffset), at(shape.inPlace?.outputOffset)];
    return { ...sizes, send, recv, usedBytes: Math.max(inputBytes, outputBytes) };
  }

  /** Clears the output and writes the input, moved along by `shift` elements. */
  load(spec: CallSpec, shift: number): void {
    const { send, inputBytes } = this.layoutOf(spec);
    this.clear(spec);
    this.io.write(send, inputBytes, this.dataFor(spec).input(shift));
  }

  clear(spec: CallSpec): void {
    this.device.fill(this.recvBuffer.address, POISON_BYTE, this.layoutOf(spec).usedBytes + GUARD_BYTES);
  }

  verify(spec: CallSpec, shift: number): Comparison {
    const { shape, elementBytes, recv, usedBytes } = this.layoutOf(spec);
    const comparison: Comparison = { wrongElements: 0 };
    let index = 0;
    for (const stretch of shape.output) {
      const expected = this.dataFor(spec).expected(stretch, shift);
      const start = recv + BigInt(index * elementBytes);
      this.io.compare(comparison, start, stretch.elements * elementBytes, expected, elementBytes, index);
      index += stretch.elements;
    }
    this.io.compare(comparison, this.recvBuffer.address + BigInt(usedBytes), GUARD_BYTES, GUARD, elementBytes, index);
    return comparison;
  }

  /** Whether data merely written to these buffers reads back. If not, this device is at fault, whatever its peers did. */
  holdsData(spec: CallSpec): boolean {
    const { shape, elementBytes, send, inputBytes, recv } = this.layoutOf(spec);
    const data = this.dataFor(spec);
    const comparison: Comparison = { wrongElements: 0 };
    this.io.write(send, inputBytes, data.input(0));
    this.io.compare(comparison, send, inputBytes, data.input(0), elementBytes);
    let start = recv;
    for (const stretch of shape.output) {
      const bytes = stretch.elements * elementBytes;
      this.io.write(start, bytes, data.expected(stretch, 0));
      this.io.compare(comparison, start, bytes, data.expected(stretch, 0), elementBytes);
      start += BigInt(bytes);
    }
    return comparison.wrongElements === 0;
  }

  [Symbol.dispose](): void {
    for (const owned of [this.io, this.recvBuffer, this.sendBuffer]) owned[Symbol.dispose]();
  }

  private dataFor(spec: CallSpec): TestData {
    const key = `${spec.dataType} ${spec.op}`;
    if (this.data?.key !== key) this.data = { key, value: new TestData(spec, this.rank) };
    return this.data.value;
  }
}
