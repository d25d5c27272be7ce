import type { Backend, Device } from '../runtime/backend.ts';
import type { BackendOpener, RuntimeSource, WaitPolicy } from '../runtime/source.ts';

/** What a worker knows of its place. Plain data, from its supervisor. */
export interface WorkerSettings {
  node: number;
  /** The folder that stands for `/` when reading facts about the host. */
  root: string;
  source: RuntimeSource;
  timeoutMs: number;
  debug: boolean;
}

/**
 * Each file in `tasks/` exports functions of this form, which a coordinator runs in a worker by name.
 * Input and output cross as JSON.
 */
export type Task<Input = never, Output = unknown> = (workbench: Workbench, input: Input) => Output | Promise<Output>;

/** What lasts from one task to the next inside a worker. No library is loaded until a task asks for the backend. */
export class Workbench implements Disposable {
  readonly waits: WaitPolicy;
  private opened: { plain: Backend; decorated: Backend } | undefined;
  private openFailure: unknown;
  private readonly decorators: ((backend: Backend) => Backend)[] = [];
  private readonly devices = new Map<number, Device>();
  private readonly kept = new Map<string, Disposable>();

  constructor(
    readonly settings: WorkerSettings,
    private readonly openBackend: BackendOpener,
  ) {
    this.waits = { timeoutMs: settings.timeoutMs };
  }

  get backend(): Backend {
    return this.open().decorated;
  }

  /** Beneath any decorators, for what only one kind of backend can do. */
  get plainBackend(): Backend {
    return this.open().plain;
  }

  /** Wraps the backend, as tracing does. It must be asked for before the backend's first use. */
  decorateBackend(decorate: (backend: Backend) => Backend): void {
    if (this.opened) throw new Error('the backend is already in use');
    this.decorators.push(decorate);
  }

  /** Opens the device on first use, and keeps it until the worker closes. */
  device(id: number): Device {
    const device = this.devices.get(id) ?? this.backend.openDevice(id);
    this.devices.set(id, device);
    return device;
  }

  /** Keeps something for later tasks, releasing whatever had that name. */
  keep<Kept extends Disposable>(name: string, value: Kept): Kept {
    this.drop(name);
    this.kept.set(name, value);
    return value;
  }

  find<Kept extends Disposable>(name: string): Kept | undefined {
    return this.kept.get(name) as Kept | undefined;
  }

  drop(name: string): void {
    const value = this.kept.get(name);
    this.kept.delete(name);
    value?.[Symbol.dispose]();
  }

  [Symbol.dispose](): void {
    for (const name of [...this.kept.keys()].reverse()) this.drop(name);
    this.opened?.decorated[Symbol.dispose]();
  }

  private open(): { plain: Backend; decorated: Backend } {
    if (this.opened) return this.opened;
    // A runtime that failed to start is not tried again: the vendor's was seen to hang on the second try.
    if (this.openFailure) throw this.openFailure;
    try {
      const plain = this.openBackend(this.settings.source, this.waits);
      this.opened = { plain, decorated: this.decorators.reduce((backend, decorate) => decorate(backend), plain) };
      return this.opened;
    } catch (error) {
      this.openFailure = error;
      throw error;
    }
  }
}
