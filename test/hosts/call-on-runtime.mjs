// Calls an agent from Bun or Deno, through the root export, and prints what it says.
import { connect, textOf } from "holdfast-a2a";

for (const binding of ["JSONRPC", "HTTP+JSON", "GRPC"]) {
  const agent = await connect(process.argv[2], { binding });
  console.log(textOf(await agent.send(binding)));
  for await (const event of agent.stream("streamed")) if (event.artifactUpdate) console.log(textOf(event));
  agent.close();
}
