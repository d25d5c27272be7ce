import { blockingBackend } from '../../runtime/blocking.ts';
import type { Workbench } from '../workbench.ts';

export function makeBlocking(workbench: Workbench): void {
  workbench.decorateBackend(blockingBackend);
}
