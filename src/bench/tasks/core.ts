import type { CollectiveSupport } from '../../catalog/collective-support.ts';
import type { DeviceProperties, MemoryInfo, RuntimeInfo } from '../../runtime/backend.ts';
import type { Workbench } from '../workbench.ts';

export interface OpenedDevice extends DeviceProperties {
  memory: MemoryInfo | null;
}

/** Starts the runtime, but opens no device. */
export function describeRuntime({ backend }: Workbench): RuntimeInfo {
  return backend.info;
}

export function collectiveSupport({ backend }: Workbench): CollectiveSupport {
  return backend.collectiveSupport();
}

export function openDevice(workbench: Workbench, id: number): OpenedDevice {
  const device = workbench.device(id);
  return { ...device.properties(), memory: device.memoryInfo() };
}

export function memoryInfo(workbench: Workbench, id: number): MemoryInfo | null {
  return workbench.device(id).memoryInfo();
}

export function close(workbench: Workbench): void {
  workbench[Symbol.dispose]();
}
