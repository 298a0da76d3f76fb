// Counts the work that a server's bytes cause, in about the bytes of memory that it touches. A few bytes can stand for
// much work, so their number alone does not keep a page responsive.

let done = 0;

export function noteWork(amount: number): void {
  done += amount;
}

/** The count only grows. The difference between two readings is the work of the code between them. */
export function workDone(): number {
  return done;
}
