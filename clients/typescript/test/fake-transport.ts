// A `WebTransport` whose other end is the test.

type Controller<T> = ReadableStreamDefaultController<T>;

function source<T>(): { stream: ReadableStream<T>; controller: Controller<T> } {
  let controller: Controller<T> | undefined;
  const stream = new ReadableStream<T>({ start: (given) => void (controller = given) });
  if (!controller) throw new Error("the stream has not started");
  return { stream, controller };
}

function deferred<T>() {
  let settle: { resolve: (value: T) => void; reject: (error: Error) => void } | undefined;
  const promise = new Promise<T>((resolve, reject) => (settle = { resolve, reject }));
  if (!settle) throw new Error("the promise has not started");
  return { promise, ...settle };
}

export class FakeTransport {
  static dials: FakeTransport[] = [];

  /** What the client has written to each of its streams, and its datagrams. */
  readonly written: number[][] = [];
  readonly sentDatagrams: Uint8Array[] = [];
  readonly finishedLanes: number[] = [];
  closeInfo: WebTransportCloseInfo | undefined;
  /** While it is true, no write completes. */
  isStalled = false;

  readonly #ready = deferred<undefined>();
  readonly #closed = deferred<WebTransportCloseInfo>();
  readonly #streams = source<ReadableStream<Uint8Array>>();
  readonly #datagrams = source<Uint8Array>();
  readonly #lanes = new Map<number, Controller<Uint8Array>>();

  readonly ready = this.#ready.promise;
  readonly closed = this.#closed.promise;
  readonly incomingUnidirectionalStreams = this.#streams.stream;
  readonly datagrams = {
    maxDatagramSize: 1200,
    readable: this.#datagrams.stream,
    writable: new WritableStream<Uint8Array>({ write: (bytes) => void this.sentDatagrams.push(bytes) }),
  };

  constructor(
    readonly url: string,
    readonly options: WebTransportOptions,
  ) {
    FakeTransport.dials.push(this);
  }

  createUnidirectionalStream(): Promise<WritableStream<Uint8Array>> {
    const bytes: number[] = [];
    this.written.push(bytes);
    const write = async (chunk: Uint8Array) => {
      if (this.isStalled) await deferred().promise;
      for (const byte of chunk) bytes.push(byte);
    };
    return Promise.resolve(new WritableStream({ write, close: () => void this.finishedLanes.push(bytes[0] ?? -1) }));
  }

  close(info: WebTransportCloseInfo): void {
    this.closeInfo ??= info;
    this.#closed.resolve(info);
  }

  // The rest is the server's side.

  accept(): void {
    this.#ready.resolve(undefined);
  }

  lose(): void {
    this.#ready.reject(new Error("lost"));
    this.#closed.reject(new Error("lost"));
    this.failStreams();
  }

  failStreams(): void {
    for (const stream of [this.#streams.controller, this.#datagrams.controller, ...this.#lanes.values()]) {
      stream.error(new Error("the session has ended"));
    }
  }

  closeWith(reason: string): void {
    this.#closed.resolve({ closeCode: 0, reason });
  }

  openStream(): Controller<Uint8Array> {
    const { stream, controller } = source<Uint8Array>();
    this.#streams.controller.enqueue(stream);
    return controller;
  }

  write(number: number, bytes: Uint8Array): void {
    let lane = this.#lanes.get(number);
    if (!lane) {
      this.#lanes.set(number, (lane = this.openStream()));
      lane.enqueue(Uint8Array.of(number));
    }
    lane.enqueue(bytes);
  }

  finish(lane: number): void {
    this.#lanes.get(lane)?.close();
  }

  datagram(bytes: Uint8Array): void {
    this.#datagrams.controller.enqueue(bytes);
  }
}
