import type { CodeFamily } from '../../catalog/errors.ts';
import type { Address } from '../backend.ts';
import { CallError, vendorError } from '../call-error.ts';
import { callMonitor } from '../call-monitor.ts';
import { Library } from '../library.ts';
import type { WorkState } from '../resources.ts';
import { isSimulator, loadSharedObjects, symbolResolver } from '../shared-objects.ts';
import type { CallTable } from '../signature.ts';
import type { WaitPolicy } from '../source.ts';
import { ACL_CALLS } from './acl-calls.ts';
import { HCCL_CALLS } from './hccl-calls.ts';
import { isOnInstructionSimulator } from './instruction-simulator.ts';

type WaitCall = 'aclrtSynchronizeStreamWithTimeout' | 'aclrtSynchronizeEventWithTimeout';

const MAX_DETAIL_CHARACTERS = 600;

/** What the vendor adds to a message merely because it was read before any device was set. */
const NO_CONTEXT_NOISE = /rtGetDevMsg|aclGetRecentErrMsg|context pointer null|ctx is NULL|context is (a )?null/i;

/** CANN's libraries in this process, and the state that their callers share. */
export class AscendRuntime implements WorkState {
  readonly acl: Library<typeof ACL_CALLS>;
  readonly simulated: boolean;
  abandoned = false;
  private readonly aclObjects: ReturnType<typeof loadSharedObjects>;
  private hcclLibrary: Library<typeof HCCL_CALLS> | undefined;
  private currentContext: Address | undefined;

  constructor(
    private readonly libraryFolders: readonly string[],
    private readonly waits: WaitPolicy,
  ) {
    this.aclObjects = loadSharedObjects(libraryFolders, ['libacl_rt.so', 'libascendcl.so']);
    this.simulated = isSimulator(this.aclObjects) || isOnInstructionSimulator();
    this.acl = this.bind(ACL_CALLS);
  }

  /** Loaded on first use: it is large, and an inference-only install may lack it. */
  get hccl(): Library<typeof HCCL_CALLS> {
    this.hcclLibrary ??= this.bind(HCCL_CALLS, ['libhccl.so', 'libhcomm.so'], 'hccl');
    return this.hcclLibrary;
  }

  /** A table of calls that are in AscendCL's own libraries, or in the named ones beside them. */
  bind<Calls extends CallTable>(calls: Calls, libraries: string[] = [], family: CodeFamily = 'acl'): Library<Calls> {
    // Global, as when linked: HCCL's and the profiler's libraries find each other's symbols only that way.
    const extra = libraries.length > 0 ? loadSharedObjects(this.libraryFolders, libraries, { global: true }) : [];
    const makeError = (call: string, code: number): Error => vendorError(family, call, code, this.takeMessage());
    return new Library('this CANN install', calls, symbolResolver([...extra, ...this.aclObjects]), makeError);
  }

  /** The context belongs to the thread, so each handle switches to its own before a call. */
  useContext(device: number, context: Address): void {
    callMonitor.device = device;
    if (this.currentContext === context) return;
    this.acl.check('aclrtSetCurrentContext', context);
    this.currentContext = context;
  }

  /** For the calls that change the context themselves. */
  forgetContext(): void {
    this.currentContext = undefined;
  }

  /** Waits under the policy. A wait that fails cancels nothing, so the work's resources are then left alone. */
  wait(call: WaitCall, handle: Address): void {
    const { timeoutMs, sliceMs = timeoutMs } = this.waits;
    try {
      for (let leftMs = timeoutMs; !this.waitOnce(call, handle, leftMs, sliceMs); leftMs -= sliceMs) {
        callMonitor.throwIfCancelled();
      }
    } catch (error) {
      this.abandoned = true;
      throw error;
    }
  }

  /** Reading the message clears it, which keeps a tolerated failure out of the next real one's text. */
  takeMessage(): string | null {
    const lines = (this.acl.invoke('aclGetRecentErrMsg') ?? '').split('\n').map((line) => line.trim());
    const telling = lines.filter((line) => this.currentContext !== undefined || !NO_CONTEXT_NOISE.test(line));
    return telling.filter(Boolean).join(' ').slice(0, MAX_DETAIL_CHARACTERS) || null;
  }

  private waitOnce(call: WaitCall, handle: Address, leftMs: number, sliceMs: number): boolean {
    try {
      this.acl.check(call, handle, Math.ceil(Math.min(leftMs, sliceMs)));
      return true;
    } catch (error) {
      if (error instanceof CallError && error.meaning.timedOut && leftMs > sliceMs) return false;
      throw error;
    }
  }
}
