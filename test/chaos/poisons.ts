const hoard: number[][] = [];

/** The ways in which a task kills its process. */
export const POISONS = {
  exit: () => process.exit(1),
  exception: () =>
    setTimeout(() => {
      throw new Error("Nothing catches this");
    }),
  // It blocks as an endless loop does, and leaves the processor to the others.
  block: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  memory: () => {
    for (;;) hoard.push(new Array(2 ** 20).fill(0));
  },
};

export type Poison = keyof typeof POISONS;
