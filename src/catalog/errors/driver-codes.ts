import type { CodeTable } from './code-table.ts';

/** The driver's codes that reach users, which the runtime logs as `drvRetCode`. */
export const DRIVER_CODES: CodeTable = {
  1: ['DRV_ERROR_NO_DEVICE', 'the driver has no device for this process'],
  2: ['DRV_ERROR_INVALID_DEVICE', 'the driver has no device with this id'],
  6: ['DRV_ERROR_OUT_OF_MEMORY', 'out of memory'],
  33: ['DRV_ERROR_BUS_DOWN', 'the bus to the device is down'],
  46: ['DRV_ERROR_OPER_NOT_PERMITTED', 'the driver denied permission'],
  47: ['DRV_ERROR_NO_EVENT_RESOURCES', 'the device has no events left'],
  48: ['DRV_ERROR_NO_STREAM_RESOURCES', 'the device has no streams left'],
  49: ['DRV_ERROR_NO_NOTIFY_RESOURCES', 'the device has no notify objects left'],
  87: ['DRV_ERROR_RESOURCE_OCCUPIED', 'the device is in use elsewhere'],
};
