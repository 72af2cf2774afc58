import { uptime } from "node:os";

/**
 * The sidecar's clock, in milliseconds and in steps of ten. Unlike performance.now, it runs on
 * while the machine is suspended.
 */
export function now(): number {
  return uptime() * 1000;
}
