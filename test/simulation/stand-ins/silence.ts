/**
 * Waits for as long as a cluster or a remote says nothing to this call, or until the caller gives up. Answers whether it
 * gave up. A host's `silenceMs(isFirstCall)` is infinite for one that hangs.
 */
export async function timesOut(host, worker, { isFirstCall, idleMs, signal }) {
  const silenceMs = host.silenceMs?.(isFirstCall) ?? 0;
  if (silenceMs === 0) return false;
  host.silentCalls = (host.silentCalls ?? 0) + 1;
  await worker.clock.sleep(Math.min(silenceMs, idleMs), signal);
  signal.throwIfAborted();
  return silenceMs >= idleMs;
}
