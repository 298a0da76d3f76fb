// Holds the game's calls, in their order, until the server has let the client in and their targets have loaded.

import { toReason } from "../errors.js";
import type { Connection } from "../session/connection.js";
import { snapshot } from "../values/snapshot.js";
import type { Call } from "./call.js";

export class CallQueue {
  readonly #waiting = new Set<Call>();

  constructor(readonly connection: Connection) {}

  submit(call: Call): void {
    if (call.hasEnded || (this.#waiting.size === 0 && this.#trySend(call))) return;
    const { limits } = this.connection.context;
    if (this.#waiting.size >= limits.pendingReplies) {
      call.fail({ kind: "over_limit", text: "pending_replies" });
      return;
    }
    try {
      // The arguments are encoded later, and the game may change them meanwhile.
      call.args = call.args.map(snapshot);
    } catch {
      // A value that is too deep to copy, or whose getter throws, fails with its cause when it is encoded.
    }
    this.#waiting.add(call);
    call.limitTime(limits.replyTimeout, () => !call.wasSent && !this.#isKnownToReply(call));
    call.onEnd = (isEarly) => {
      this.#waiting.delete(call);
      if (isEarly) queueMicrotask(() => this.sendReady());
    };
  }

  sendReady(): void {
    for (const call of this.#waiting) {
      if (!this.#trySend(call)) return;
      this.#waiting.delete(call);
    }
  }

  /** Without a table, this is not known. The connection's own time-outs then bound the wait. */
  #isKnownToReply({ name }: Call): boolean {
    const methods = this.connection.session?.welcome.table.methods ?? [];
    return methods.some((method) => method.name === name && method.reply !== "none");
  }

  /** Sends or fails the call. Returns false if it has to wait. */
  #trySend(call: Call): boolean {
    const { state, session } = this.connection;
    if (state.status === "closed") {
      call.fail({ kind: "not_connected", cause: state.reason });
      return true;
    }
    if (!session) return false;
    const { target, name, options } = call;
    const parts = session.world.partsOf(target).filter(({ type }) => type.name === (options.type ?? type.name));
    const [match, other] = parts.filter(({ type }) => type.methods.has(name));
    const method = match?.type.methods.get(name);
    if (parts.length === 0) {
      if (!session.isSynced) return false;
      call.fail({ kind: "no_target" });
    } else if (!match || !method) {
      call.fail({ kind: "mismatch", text: "no part of the object has a method of that name" });
    } else if (other) {
      call.fail({
        kind: "mismatch",
        text: "two parts of the object have that method; choose one with `at(id, { type })`",
      });
    } else {
      try {
        session.caller.send(call, method, match.handle);
      } catch (error) {
        call.fail(toReason(error));
      }
    }
    return true;
  }
}
