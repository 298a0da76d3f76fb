// Spaces out the dials to an address that does not answer.
//
// For five minutes, each failed dial doubles the time that Chromium lets a page's later dials wait. After a dozen, the
// page could reach no server at all. A dial that the page itself gives up does not count.

const FIRST_SPACING = 1000;
const MAX_SPACING = 6000;
/** A server chooses the addresses that its client is sent to, so their number is bounded. */
const MAX_ADDRESSES = 64;

export class FailedDials {
  readonly #failures = new Map<string, { started: number; spacing: number }>();

  isTooSoon(address: string): boolean {
    const failure = this.#failures.get(address);
    return failure !== undefined && performance.now() < failure.started + failure.spacing;
  }

  succeeded(address: string): void {
    this.#failures.delete(address);
  }

  failed(address: string, started: number): void {
    const earlier = this.#failures.get(address);
    const spacing = earlier ? Math.min(2 * earlier.spacing, MAX_SPACING) : FIRST_SPACING;
    if (earlier || this.#failures.size < MAX_ADDRESSES) this.#failures.set(address, { started, spacing });
  }
}
