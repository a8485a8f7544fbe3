import { connect, textOf } from "holdfast-a2a";

const agent = await connect(process.argv[2] ?? "http://127.0.0.1:4100");
console.log(textOf(await agent.send("hello")));
