// The thread that time-limit.ts starts.
import { writeSync } from "node:fs";
import { Session } from "node:inspector/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { workerData } from "node:worker_threads";

const ANSWER_MS = 5000;
const { seconds, file } = workerData;
await sleep(seconds * 1000);

const session = new Session();
session.connectToMainThread();
const asked = session.post("Runtime.evaluate", { expression: "describeOpenHandles()", returnByValue: true });
const answer = await Promise.race([asked, sleep(ANSWER_MS)]);
const { text = "It is blocked outside JavaScript, as in spawnSync.", children = [] } = answer?.result.value ?? {};
// `console` would go through the main thread.
writeSync(2, `\n${file} did not end within ${seconds} s.\n${text}\n`);
for (const pid of [...children, process.pid]) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // That child has just ended.
  }
}
