import { defineAgent } from "holdfast-a2a";
export default defineAgent({
  name: "echo",
  description: "Repeats what it is told",
  run: (task) => `You said: ${task.text}`,
});
