import { defineAgent } from "holdfast-a2a";

/** Its second step never ends in a process that has STALL set. */
export default defineAgent({
  name: "stalling",
  description: "Says which process ran each step",
  durable: true,
  async run(task) {
    const quote = await task.step("quote", () => process.pid);
    const order = await task.step("order", async () => {
      if (!process.env.STALL) return process.pid;
      console.log("stalled");
      await new Promise((resolve) => task.signal.addEventListener("abort", resolve));
      console.log("aborted");
      return process.pid;
    });
    return `${quote} ${order}`;
  },
});
