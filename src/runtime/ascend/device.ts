import { socFamily } from '../../catalog/socs.ts';
import type {
  Address,
  AllocationOptions,
  AllocationPolicy,
  Batch,
  Communicator,
  Copy,
  Device,
  DeviceBuffer,
  DeviceEvent,
  DeviceProperties,
  EventKind,
  HostBuffer,
  Meeting,
  MemoryInfo,
  Stream,
  StreamOptions,
} from '../backend.ts';
import { callMonitor } from '../call-monitor.ts';
import { createdHandle } from '../library.ts';
import { type ResourceKind, Resources } from '../resources.ts';
import { viewOf } from '../shared-objects.ts';
import { ACL } from './acl-calls.ts';
import { createRootInfo, HcclCommunicator } from './communicator.ts';
import { COPY_KINDS } from './copy-kinds.ts';
import { AscendEvent } from './event.ts';
import { readMemoryInfo, readProperties } from './queries.ts';
import type { AscendRuntime } from './runtime.ts';
import { AscendStream } from './stream.ts';

const POLICIES: Record<AllocationPolicy, { local: number; forPeers: number }> = {
  'huge-first': { local: ACL.ACL_MEM_MALLOC_HUGE_FIRST, forPeers: ACL.ACL_MEM_MALLOC_HUGE_FIRST_P2P },
  'huge-only': { local: ACL.ACL_MEM_MALLOC_HUGE_ONLY, forPeers: ACL.ACL_MEM_MALLOC_HUGE_ONLY_P2P },
  'normal-only': { local: ACL.ACL_MEM_MALLOC_NORMAL_ONLY, forPeers: ACL.ACL_MEM_MALLOC_NORMAL_ONLY_P2P },
  'huge-1g-only': { local: ACL.ACL_MEM_MALLOC_HUGE1G_ONLY, forPeers: ACL.ACL_MEM_MALLOC_HUGE1G_ONLY_P2P },
};

export class AscendDevice implements Device {
  readonly resources: Resources;
  readonly streams = new Set<AscendStream>();
  private readonly context: Address;
  private open = true;

  constructor(
    readonly runtime: AscendRuntime,
    readonly id: number,
    private readonly socName: string | null,
  ) {
    this.resources = new Resources(runtime);
    callMonitor.device = id;
    runtime.forgetContext();
    runtime.acl.check('aclrtSetDevice', id);
    this.context = runtime.acl.create('aclrtGetCurrentContext', createdHandle);
    // As hccl_test and torch_npu do. It holds for the streams made after it.
    if (socFamily(socName) === 'a2') this.acl.check('aclrtSetDeviceSatMode', ACL.ACL_RT_OVERFLOW_MODE_INFNAN);
  }

  /** AscendCL, with this device's context current. */
  get acl(): AscendRuntime['acl'] {
    this.makeCurrent();
    return this.runtime.acl;
  }

  get hccl(): AscendRuntime['hccl'] {
    this.makeCurrent();
    return this.runtime.hccl;
  }

  makeCurrent(): void {
    this.runtime.useContext(this.id, this.context);
  }

  inContext(batch: Batch): Batch {
    return (calls) => {
      this.makeCurrent();
      batch(calls);
    };
  }

  properties(): DeviceProperties {
    return { name: this.socName, ...readProperties(this) };
  }

  memoryInfo(kind?: string): MemoryInfo | null {
    return readMemoryInfo(this, kind);
  }

  allocate(bytes: number, { policy = 'huge-first', forPeers = false }: AllocationOptions = {}): DeviceBuffer {
    const address = this.acl.create(
      'aclrtMalloc',
      createdHandle,
      bytes,
      POLICIES[policy][forPeers ? 'forPeers' : 'local'],
    );
    return {
      address,
      bytes,
      [Symbol.dispose]: this.resources.own('memory', () => this.acl.check('aclrtFree', address)),
    };
  }

  allocatePinned(bytes: number): HostBuffer {
    const address = this.acl.create('aclrtMallocHost', createdHandle, bytes);
    const release = this.resources.own('pinned-memory', () => this.acl.check('aclrtFreeHost', address));
    const view = (offset = 0, viewBytes = bytes - offset): Buffer => viewOf(address + BigInt(offset), viewBytes);
    return { address, bytes, view, [Symbol.dispose]: release };
  }

  copy({ target, source, bytes, direction }: Copy): void {
    if (bytes > 0) this.acl.check('aclrtMemcpy', target, bytes, source, bytes, COPY_KINDS[direction]);
  }

  prepareCopy({ target, source, bytes, direction }: Copy): Batch {
    return this.inContext(this.acl.prepare('aclrtMemcpy', target, bytes, source, bytes, COPY_KINDS[direction]));
  }

  fill(target: Address, value: number, bytes: number): void {
    if (bytes > 0) this.acl.check('aclrtMemset', target, bytes, value, bytes);
  }

  enablePeerAccess(peer: number): Disposable {
    this.acl.check('aclrtDeviceEnablePeerAccess', peer, 0);
    const disable = (): void => this.acl.check('aclrtDeviceDisablePeerAccess', peer);
    return { [Symbol.dispose]: this.resources.own('peer-access', disable) };
  }

  createStream(options?: StreamOptions): Stream {
    return new AscendStream(this, options);
  }

  createEvent(kind: EventKind): DeviceEvent {
    return new AscendEvent(this, kind);
  }

  createCommunicatorId(): Uint8Array {
    return createRootInfo(this);
  }

  joinCommunicator(meeting: Meeting, rank: number, ranks: number): Communicator {
    return new HcclCommunicator(this, meeting, rank, ranks);
  }

  liveCount(kind: ResourceKind): number {
    return this.resources.count(kind);
  }

  [Symbol.dispose](): void {
    if (!this.open || this.runtime.abandoned) return;
    this.open = false;
    for (const stream of this.streams) stream.synchronize();
    this.resources.releaseAll();
    this.acl.check('aclrtResetDevice', this.id);
    this.runtime.forgetContext();
    callMonitor.device = null;
  }
}
